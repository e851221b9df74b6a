package codec

import (
	"fmt"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Keys gives each key of one type its identifying bytes. It serves one goroutine.
type Keys[K comparable] struct {
	layout   *layout
	isString bool
	isDense  bool
	// isWords is set for a dense key of whole 32-bit words, which is hashed and compared in place.
	isWords bool
	encoded []byte
	reader  reader
}

// KeysFor returns the Keys of K.
func KeysFor[K comparable]() (Keys[K], error) {
	typ := reflect.TypeFor[K]()
	l, err := layoutOf(typ)
	if err != nil {
		return Keys[K]{}, err
	}
	if l.borrows {
		return Keys[K]{}, fmt.Errorf("type %s cannot be a key: it holds a pointer", typ)
	}
	isWords := l.dense() && l.size%4 == 0 && l.align >= 4
	return Keys[K]{layout: l, isString: typ.Kind() == reflect.String, isDense: l.dense(), isWords: isWords}, nil
}

// Reset ends the life of the views returned so far.
func (k *Keys[K]) Reset() { k.encoded = k.encoded[:0] }

// View returns the bytes of a key. They last until Reset, or until the key changes.
func (k *Keys[K]) View(key *K) string {
	if k.isString {
		return *(*string)(unsafe.Pointer(key))
	}
	return k.viewFields(unsafe.Pointer(key))
}

func (k *Keys[K]) viewFields(key unsafe.Pointer) string {
	if k.isDense {
		return unsafe.String((*byte)(key), k.layout.size)
	}
	start := len(k.encoded)
	k.encoded = k.layout.encode(k.encoded, key)
	return unsafe.String(unsafe.SliceData(k.encoded[start:]), len(k.encoded)-start)
}

// Hash returns a hash of a key's bytes that is the same in every process. It ends the life of views.
func (k *Keys[K]) Hash(key *K) uint64 {
	var hash [1]uint64
	k.HashEach(hash[:], key, 0)
	return hash[0]
}

// HashEach is Hash for as many keys as there are hashes. The keys lie stride bytes apart, as in a slice of records.
func (k *Keys[K]) HashEach(hashes []uint64, first *K, stride uintptr) {
	if !k.isWords {
		for i := range hashes {
			k.Reset()
			hashes[i] = xxh3.HashString(k.View((*K)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*stride))))
		}
		return
	}
	// The size is a constant for each K, so the compiler drops the steps that do not apply.
	size := unsafe.Sizeof(*first)
	for i := range hashes {
		key, hash := unsafe.Add(unsafe.Pointer(first), uintptr(i)*stride), uint64(0x9e3779b97f4a7c15)
		for at := uintptr(0); at+16 <= size; at += 16 {
			hash = fold(hash^word64(key, at), word64(key, at+8)^0xe7037ed1a0b428db)
		}
		if size%16 >= 8 {
			hash = fold(hash^word64(key, size&^15), 0x8ebc6af09c88c6e3)
		}
		if size%8 != 0 {
			hash = fold(hash^word32(key, size-4), 0x589965cc75374cc3)
		}
		hashes[i] = fold(hash, 0xd1b54a32d192ed03)
	}
}

// fold joins the halves of a full product, in which every bit of both factors counts.
func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func word64(key unsafe.Pointer, at uintptr) uint64 { return *(*uint64)(unsafe.Add(key, at)) }
func word32(key unsafe.Pointer, at uintptr) uint64 { return uint64(*(*uint32)(unsafe.Add(key, at))) }

// Differ returns 1 if the bytes of two keys differ, and 0 if not. It ends the life of views.
func (k *Keys[K]) Differ(a, b *K) int {
	if !k.isWords {
		k.Reset()
		if k.View(a) != k.View(b) {
			return 1
		}
		return 0
	}
	p, q, size := unsafe.Pointer(a), unsafe.Pointer(b), unsafe.Sizeof(*a)
	var difference uint64
	for at := uintptr(0); at+8 <= size; at += 8 {
		difference |= word64(p, at) ^ word64(q, at)
	}
	if size%8 != 0 {
		difference |= word32(p, size-4) ^ word32(q, size-4)
	}
	return int((difference | -difference) >> 63)
}

// Views returns the bytes of each key, using buffer unless the keys are strings already.
func (k *Keys[K]) Views(buffer []string, keys []K) []string {
	if k.isString {
		return unsafe.Slice((*string)(unsafe.Pointer(unsafe.SliceData(keys))), len(keys))
	}
	for i := range keys {
		buffer[i] = k.View(&keys[i])
	}
	return buffer[:len(keys)]
}

// Restore is the inverse of View. The key's strings are copies, unless they may share the view's memory.
func (k *Keys[K]) Restore(key *K, view string, share bool) {
	k.reader.shareStrings = share
	b := unsafe.Slice(unsafe.StringData(view), len(view))
	if k.isString {
		*(*string)(unsafe.Pointer(key)) = k.reader.text(b)
		return
	}
	k.reader.rest = b
	k.reader.decode(k.layout, unsafe.Pointer(key))
}
