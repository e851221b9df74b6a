package codec

import (
	"reflect"
	"time"
	"unsafe"
)

// Spoil overwrites records and all that they point to, except the bytes of strings.
// No two of them may share memory, which holds for what [Decode] gives.
func Spoil[T any](c Codec[T], records []T) {
	c.layout.spoil(unsafe.Pointer(unsafe.SliceData(records)), len(records))
}

func (l *layout) spoil(first unsafe.Pointer, n int) {
	for r := range uintptr(n) {
		for i := range l.steps {
			l.steps[i].spoil(unsafe.Add(first, r*l.size+l.steps[i].offset))
		}
	}
}

func (s *step) spoil(field unsafe.Pointer) {
	switch s.kind {
	case copyBytes:
		bytes := unsafe.Slice((*byte)(field), s.size)
		for i := range bytes {
			bytes[i] ^= 1 // Every number changes, and a boolean stays valid.
		}
	case copyString:
		*(*string)(field) = "(a block was kept after its loan)"
	case copyFlatSlice, copySlice:
		header := *(*[]byte)(field)
		s.elem.spoil(unsafe.Pointer(unsafe.SliceData(header)), len(header))
	case copyArray:
		s.elem.spoil(field, s.typ.Len())
	case copyPointer:
		if target := *(*unsafe.Pointer)(field); target != nil {
			s.elem.spoil(target, 1)
		}
	case copyMap:
		reflect.NewAt(s.typ, field).Elem().Clear()
	case copyTime:
		*(*time.Time)(field) = time.Time{}
	}
}
