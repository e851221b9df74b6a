package codec

import (
	"slices"
	"unsafe"
)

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
