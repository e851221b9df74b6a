// Package codec turns records into blocks of bytes and back.
//
// A block of pointer-free records is their memory, so both directions are free.
// Other records are written field by field, and slices of plain values decode
// as views of the block. The format is that of one binary on one architecture;
// it is never saved.
package codec

import (
	"reflect"
	"slices"
	"unsafe"
)

// A Codec encodes and decodes records of one type.
type Codec[T any] struct{ layout *layout }

// For returns the codec of T, or an error that names the field that cannot be encoded.
func For[T any]() (Codec[T], error) {
	l, err := layoutOf(reflect.TypeFor[T]())
	return Codec[T]{l}, err
}

// Flat reports whether a block is simply the records' memory.
func (c Codec[T]) Flat() bool { return c.layout.flat && c.layout.size > 0 }

// Borrows reports whether a record can share mutable memory with whoever made it.
func (c Codec[T]) Borrows() bool { return c.layout == nil || c.layout.borrows }

// Append adds records to a block.
func (c Codec[T]) Append(block []byte, records ...T) []byte {
	if c.Flat() {
		return append(block, Bytes(records)...)
	}
	for i := range records {
		if len(c.layout.steps) == 0 {
			block = append(block, 0) // An empty record still has to be counted.
		}
		block = c.layout.encode(block, unsafe.Pointer(&records[i]))
	}
	return block
}

// Grow makes about enough room to append a record, so that a large one does not leave a trail of outgrown blocks.
func (c Codec[T]) Grow(block []byte, record *T) []byte {
	bulk := int(c.layout.bulk(unsafe.Pointer(record)))
	return slices.Grow(block, bulk+bulk/8)
}

// Own returns the records of a block that is on the heap and is never written again.
// They share its memory and may be kept.
func (c Codec[T]) Own(block []byte) []T {
	return (&Decoder[T]{layout: c.layout, reader: reader{shareStrings: true}}).Decode(block)
}

// Clone returns a deep copy of records.
func (c Codec[T]) Clone(records ...T) []T { return c.Own(c.Append(nil, records...)) }

// Decoder returns a decoder for one goroutine.
func (c Codec[T]) Decoder() *Decoder[T] { return &Decoder[T]{layout: c.layout} }

// A Decoder reads one block after another into the same buffer.
type Decoder[T any] struct {
	layout  *layout
	reader  reader
	records []T
}

// Decode returns a block's records, which last until the next call. Their slices
// are views of the block; their strings are copies and last for good.
func (d *Decoder[T]) Decode(block []byte) []T {
	if (Codec[T]{d.layout}).Flat() {
		return View[T](block)
	}
	d.records = d.appendRecords(d.records[:0], block)
	return d.records
}

func (d *Decoder[T]) appendRecords(records []T, block []byte) []T {
	var zero T
	for d.reader.rest = block; len(d.reader.rest) > 0; {
		if len(d.layout.steps) == 0 {
			d.reader.take(1)
		}
		records = append(records, zero)
		d.reader.decode(d.layout, unsafe.Pointer(&records[len(records)-1]))
	}
	return records
}

// An Arena keeps deep copies of records, in a few large allocations.
type Arena[T any] struct {
	decoder Decoder[T]
	encoded []byte
	free    []byte
}

// Arena returns an empty arena.
func (c Codec[T]) Arena() *Arena[T] {
	return &Arena[T]{decoder: Decoder[T]{layout: c.layout, reader: reader{shareStrings: true}}}
}

// Keep appends deep copies of records to kept, and returns about how many bytes they take.
func (a *Arena[T]) Keep(kept []T, records ...T) ([]T, int) {
	c := Codec[T]{a.decoder.layout}
	size := len(records) * int(c.layout.size)
	if c.layout.flat {
		return append(kept, records...), size
	}
	a.encoded = c.Append(a.encoded[:0], records...)
	padded := (len(a.encoded) + 7) &^ 7
	if padded > len(a.free) {
		a.free = make([]byte, max(padded, arenaChunk))
	}
	block := a.free[:copy(a.free, a.encoded)]
	a.free = a.free[padded:]
	return a.decoder.appendRecords(kept, block), size + padded
}

// Adopt is Keep for all the records that a [Decoder] gave. Their strings are packed copies already,
// so records that hold nothing else are not copied again.
func (a *Arena[T]) Adopt(kept []T, records ...T) ([]T, int) {
	l := a.decoder.layout
	size := len(records) * int(l.size)
	for i := range l.steps {
		switch s := &l.steps[i]; s.kind {
		case copyBytes:
		case copyString:
			for r := range records {
				size += len(*(*string)(unsafe.Add(unsafe.Pointer(&records[r]), s.offset)))
			}
		default:
			return a.Keep(kept, records...)
		}
	}
	return append(kept, records...), size
}

// Doubled makes room for n more. Append would grow a long slice by a quarter, which leaves four times as much garbage.
func Doubled[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return append(make([]T, 0, max(2*cap(s), len(s)+n)), s...)
}

// Resized changes a slice's length and keeps its contents. What it gains may be stale.
func Resized[T any](s []T, n int) []T { return slices.Grow(s, max(0, n-len(s)))[:n] }

// Extended adds zeros up to a length, growing as [Doubled] does.
func Extended[T any](s []T, length int) []T {
	more := max(0, length-len(s))
	return append(Doubled(s, more), make([]T, more)...)
}

// Bytes returns the memory of pointer-free values.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), uintptr(len(values))*unsafe.Sizeof(*new(T)))
}

// View is the inverse of Bytes.
func View[T any](block []byte) []T {
	if len(block) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&block[0])), uintptr(len(block))/unsafe.Sizeof(*new(T)))
}
