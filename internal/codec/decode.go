package codec

import (
	"encoding/binary"
	"reflect"
	"time"
	"unsafe"
)

// arenaChunk is how many bytes of short strings or records share one allocation.
const arenaChunk = 32 << 10

type reader struct {
	rest         []byte
	shareStrings bool
	free         []byte // room for copied strings
}

func (r *reader) take(n uintptr) []byte {
	taken := r.rest[:n:len(r.rest)]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) length() uintptr {
	if b := r.rest[0]; b < 0x80 {
		r.rest = r.rest[1:]
		return uintptr(b)
	}
	n, width := binary.Uvarint(r.rest)
	r.rest = r.rest[width:]
	return uintptr(n)
}

func (r *reader) text(b []byte) string {
	switch {
	case len(b) == 0:
		return ""
	case r.shareStrings:
		return unsafe.String(&b[0], len(b))
	case len(b) > arenaChunk/8:
		return string(b)
	case len(b) > len(r.free):
		r.free = make([]byte, arenaChunk)
	}
	text := unsafe.String(&r.free[0], copy(r.free, b))
	r.free = r.free[len(b):]
	return text
}

// decode fills a record that is zero.
func (r *reader) decode(l *layout, record unsafe.Pointer) {
	for i := range l.steps {
		s := &l.steps[i]
		field := unsafe.Add(record, s.offset)
		switch s.kind {
		case copyBytes:
			copy(unsafe.Slice((*byte)(field), s.size), r.take(s.size))
		case copyString:
			*(*string)(field) = r.text(r.take(r.length()))
		case copyFlatSlice:
			if n := r.length(); n > 0 {
				if s.elem.align > 1 {
					r.take(r.length())
				}
				*(*[]byte)(field) = r.take(n * s.elem.size)[:n:n]
			}
		case copySlice:
			if n := int(r.length()); n > 0 {
				slice := reflect.NewAt(s.typ, field).Elem()
				slice.Grow(n)
				slice.SetLen(n)
				r.decodeEach(s.elem, slice.UnsafePointer(), n)
			}
		case copyArray:
			r.decodeEach(s.elem, field, s.typ.Len())
		case copyPointer:
			if r.length() > 0 {
				target := reflect.New(s.typ.Elem()).UnsafePointer()
				r.decode(s.elem, target)
				*(*unsafe.Pointer)(field) = target
			}
		case copyMap:
			r.decodeMap(s, reflect.NewAt(s.typ, field).Elem())
		case copyTime:
			*(*time.Time)(field) = r.instant()
		}
	}
}

func (r *reader) decodeEach(l *layout, first unsafe.Pointer, n int) {
	for i := range uintptr(n) {
		r.decode(l, unsafe.Add(first, i*l.size))
	}
}

func (r *reader) decodeMap(s *step, m reflect.Value) {
	n := int(r.length()) - 1
	if n < 0 {
		return
	}
	m.Set(reflect.MakeMapWithSize(s.typ, n))
	key, value := reflect.New(s.typ.Key()), reflect.New(s.typ.Elem())
	for range n {
		key.Elem().SetZero()
		value.Elem().SetZero()
		r.decode(s.key, key.UnsafePointer())
		r.decode(s.elem, value.UnsafePointer())
		m.SetMapIndex(key.Elem(), value.Elem())
	}
}

// instant keeps the zone's offset but not its name, which another machine may not know.
func (r *reader) instant() time.Time {
	var parts [3]int64
	copy(Bytes(parts[:]), r.take(unsafe.Sizeof(parts)))
	instant := time.Unix(parts[0], parts[1])
	if parts[2] == 0 {
		return instant.UTC()
	}
	return instant.In(time.FixedZone("", int(parts[2])))
}
