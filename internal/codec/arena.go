package codec

import "unsafe"

// An Arena keeps deep copies of records, in a few large allocations. Its zero value is empty.
type Arena struct {
	encoded []byte
	free    []byte
}

// Keep appends deep copies of records to kept, and returns about how many bytes they take.
func Keep[T any](c Codec[T], a *Arena, kept []T, records ...T) ([]T, int) {
	size := len(records) * int(c.layout.size)
	if c.layout.flat {
		return append(kept, records...), size
	}
	a.encoded = Append(c, a.encoded[:0], records...)
	block, padded := a.store()
	return appendDecoded(kept, c.layout, &reader{shareStrings: true}, block), size + padded
}

// store returns a lasting copy of the encoded records, and the bytes that it uses up.
func (a *Arena) store() (block []byte, padded int) {
	padded = (len(a.encoded) + 7) &^ 7
	if padded > len(a.free) {
		a.free = make([]byte, max(padded, arenaChunk))
	}
	block = a.free[:copy(a.free, a.encoded)]
	a.free = a.free[padded:]
	return block, padded
}

// Adopt is Keep for all the records that [Decode] gave. Their strings are packed copies already,
// so records that hold nothing else are not copied again.
func Adopt[T any](c Codec[T], a *Arena, kept []T, records ...T) ([]T, int) {
	size, onlyStrings := c.layout.sizeWithStrings(unsafe.Pointer(unsafe.SliceData(records)), uintptr(len(records)))
	if !onlyStrings {
		return Keep(c, a, kept, records...)
	}
	return append(kept, records...), size
}

// sizeWithStrings returns the bytes of n records and their strings, unless they point to anything else.
func (l *layout) sizeWithStrings(first unsafe.Pointer, n uintptr) (size int, onlyStrings bool) {
	for i := range l.steps {
		switch s := &l.steps[i]; s.kind {
		case copyBytes:
		case copyString:
			for r := range n {
				size += len(*(*string)(unsafe.Add(first, r*l.size+s.offset)))
			}
		default:
			return 0, false
		}
	}
	return size + int(n*l.size), true
}
