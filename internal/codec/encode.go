package codec

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// Long slices start on a cache line, for the vector kernels that read them in place.
const (
	cacheLine = 64
	longSlice = 1024
)

var padding [cacheLine]byte

func (l *layout) encode(block []byte, record unsafe.Pointer) []byte {
	for i := range l.steps {
		s := &l.steps[i]
		field := unsafe.Add(record, s.offset)
		switch s.kind {
		case copyBytes:
			block = append(block, unsafe.Slice((*byte)(field), s.size)...)
		case copyString:
			text := *(*string)(field)
			block = append(binary.AppendUvarint(block, uint64(len(text))), text...)
		case copyFlatSlice:
			block = s.encodeFlatSlice(block, *(*[]byte)(field))
		case copySlice:
			header := *(*[]byte)(field)
			block = binary.AppendUvarint(block, uint64(len(header)))
			block = s.elem.encodeEach(block, unsafe.Pointer(unsafe.SliceData(header)), len(header))
		case copyArray:
			block = s.elem.encodeEach(block, field, s.typ.Len())
		case copyPointer:
			if target := *(*unsafe.Pointer)(field); target == nil {
				block = append(block, 0)
			} else {
				block = s.elem.encode(append(block, 1), target)
			}
		case copyMap:
			block = s.encodeMap(block, reflect.NewAt(s.typ, field).Elem())
		case copyTime:
			instant := *(*time.Time)(field)
			_, zone := instant.Zone()
			block = append(block, Bytes([]int64{instant.Unix(), int64(instant.Nanosecond()), int64(zone)})...)
		}
	}
	return block
}

// bulk returns about how many bytes a record's slices take, which for a large record is nearly all.
func (l *layout) bulk(record unsafe.Pointer) (size uintptr) {
	for i := range l.steps {
		s := &l.steps[i]
		if s.kind != copyFlatSlice && s.kind != copySlice {
			continue
		}
		header := *(*[]byte)(unsafe.Add(record, s.offset))
		size += uintptr(len(header)) * s.elem.size
		for j := 0; s.kind == copySlice && j < len(header); j++ {
			size += s.elem.bulk(unsafe.Add(unsafe.Pointer(unsafe.SliceData(header)), uintptr(j)*s.elem.size))
		}
	}
	return size
}

func (l *layout) encodeEach(block []byte, first unsafe.Pointer, n int) []byte {
	for i := range uintptr(n) {
		block = l.encode(block, unsafe.Add(first, i*l.size))
	}
	return block
}

// encodeFlatSlice takes the slice's header, whose length counts elements.
func (s *step) encodeFlatSlice(block, header []byte) []byte {
	block = binary.AppendUvarint(block, uint64(len(header)))
	if len(header) == 0 {
		return block
	}
	size := uintptr(len(header)) * s.elem.size
	block = Doubled(block, int(size)+cacheLine+1)
	if align := s.elem.align; align > 1 {
		if size >= longSlice {
			align = cacheLine
		}
		pad := -uintptr(len(block)+1) & (align - 1)
		block = append(append(block, byte(pad)), padding[:pad]...)
	}
	return append(block, unsafe.Slice(unsafe.SliceData(header), size)...)
}

// encodeMap orders the entries, so that equal maps give equal bytes.
func (s *step) encodeMap(block []byte, m reflect.Value) []byte {
	if m.IsNil() {
		return append(block, 0)
	}
	type entry struct {
		key   []byte
		value reflect.Value
	}
	entries := make([]entry, 0, m.Len())
	key := reflect.New(s.typ.Key())
	for it := m.MapRange(); it.Next(); {
		key.Elem().SetIterKey(it)
		entries = append(entries, entry{s.key.encode(nil, key.UnsafePointer()), it.Value()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	block = binary.AppendUvarint(block, uint64(len(entries))+1)
	value := reflect.New(s.typ.Elem())
	for _, e := range entries {
		value.Elem().Set(e.value)
		block = s.elem.encode(append(block, e.key...), value.UnsafePointer())
	}
	return block
}
