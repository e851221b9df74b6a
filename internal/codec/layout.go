package codec

import (
	"fmt"
	"reflect"
	"sync"
	"time"
)

type stepKind uint8

const (
	copyBytes stepKind = iota
	copyString
	copyFlatSlice
	copySlice
	copyArray
	copyPointer
	copyMap
	copyTime
)

// A step moves one field, or one run of adjacent plain fields.
type step struct {
	kind   stepKind
	offset uintptr
	size   uintptr // of a run of bytes
	typ    reflect.Type
	key    *layout
	elem   *layout
}

// A layout is a type compiled to steps, so that records are moved without reflection.
type layout struct {
	steps   []step
	size    uintptr
	align   uintptr
	flat    bool // holds no pointer
	borrows bool // holds memory that its sender may change or reuse
}

// dense reports whether every byte of a value belongs to a field.
func (l *layout) dense() bool {
	return len(l.steps) == 1 && l.steps[0].kind == copyBytes && l.steps[0].size == l.size
}

var compiled sync.Map // reflect.Type to *layout

func layoutOf(typ reflect.Type) (*layout, error) {
	if known, ok := compiled.Load(typ); ok {
		return known.(*layout), nil
	}
	l, err := compiler{}.compile(typ, "")
	if err != nil {
		return nil, fmt.Errorf("type %s cannot be sent between tasks: %w", typ, err)
	}
	compiled.Store(typ, l)
	return l, nil
}

// A compiler remembers the types in progress, which lets a type refer to itself.
type compiler map[reflect.Type]*layout

func (c compiler) compile(typ reflect.Type, path string) (*layout, error) {
	if l, ok := c[typ]; ok {
		return l, nil
	}
	l := &layout{size: typ.Size(), align: uintptr(typ.Align()), flat: isFlat(typ)}
	c[typ] = l
	return l, c.add(l, typ, 0, path)
}

func (c compiler) add(l *layout, typ reflect.Type, offset uintptr, path string) error {
	switch kind := typ.Kind(); {
	case typ == reflect.TypeFor[time.Time]():
		l.steps = append(l.steps, step{kind: copyTime, offset: offset})
	case isScalar(kind):
		l.addBytes(offset, typ.Size())
	case kind == reflect.String:
		l.steps = append(l.steps, step{kind: copyString, offset: offset})
	case kind == reflect.Struct:
		for field := range typ.Fields() {
			if err := c.add(l, field.Type, offset+field.Offset, join(path, field.Name)); err != nil {
				return err
			}
		}
	case kind == reflect.Array, kind == reflect.Slice, kind == reflect.Pointer, kind == reflect.Map:
		return c.addContainer(l, typ, offset, path)
	case path == "":
		return fmt.Errorf("it is of kind %s", kind)
	default:
		return fmt.Errorf("field %s is of kind %s", path, kind)
	}
	return nil
}

func (c compiler) addContainer(l *layout, typ reflect.Type, offset uintptr, path string) error {
	if typ.Kind() != reflect.Array {
		l.borrows = true
	}
	elem, err := c.compile(typ.Elem(), path)
	if err != nil {
		return err
	}
	s := step{offset: offset, typ: typ, elem: elem}
	switch typ.Kind() {
	case reflect.Array:
		if elem.flat && elem.dense() {
			l.addBytes(offset, typ.Size())
			return nil
		}
		s.kind = copyArray
		l.borrows = l.borrows || elem.borrows
	case reflect.Slice:
		s.kind = copySlice
		if elem.flat && elem.size > 0 {
			s.kind = copyFlatSlice
		}
	case reflect.Pointer:
		s.kind = copyPointer
	default:
		s.kind = copyMap
		s.key, err = c.compile(typ.Key(), path)
	}
	l.steps = append(l.steps, s)
	return err
}

func (l *layout) addBytes(offset, size uintptr) {
	if n := len(l.steps); n > 0 {
		if last := &l.steps[n-1]; last.kind == copyBytes && last.offset+last.size == offset {
			last.size += size
			return
		}
	}
	if size > 0 {
		l.steps = append(l.steps, step{kind: copyBytes, offset: offset, size: size})
	}
}

func isScalar(kind reflect.Kind) bool { return reflect.Bool <= kind && kind <= reflect.Complex128 }

func isFlat(typ reflect.Type) bool {
	switch typ.Kind() {
	case reflect.Array:
		return isFlat(typ.Elem())
	case reflect.Struct:
		for field := range typ.Fields() {
			if !isFlat(field.Type) {
				return false
			}
		}
		return true
	default:
		return isScalar(typ.Kind())
	}
}

func join(path, field string) string {
	if path == "" {
		return field
	}
	return path + "." + field
}
