package codec

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Keys gives each key of one type its identifying bytes. It serves one goroutine.
type Keys[K comparable] struct {
	layout   *layout
	isString bool
	isDense  bool
	// isWords is set for keys that can be [wordKeys].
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
	if k.isWords {
		wordKeys{unsafe.Pointer(first), k.layout.size, stride}.hash(hashes)
		return
	}
	for i := range hashes {
		k.Reset()
		hashes[i] = xxh3.HashString(k.View(keyAt(first, stride, i)))
	}
}

// Changes looks at as many keys as there are places, laid out as for HashEach.
// It fills places with the number of each key that differs from the one before, and returns those.
func (k *Keys[K]) Changes(places []int, first *K, stride uintptr) []int {
	if k.isWords {
		return wordKeys{unsafe.Pointer(first), k.layout.size, stride}.changes(places)
	}
	changes := places[:0]
	for i := 1; i < len(places); i++ {
		if !k.Equal(keyAt(first, stride, i-1), keyAt(first, stride, i)) {
			changes = append(changes, i)
		}
	}
	return changes
}

func keyAt[K any](first *K, stride uintptr, i int) *K {
	return (*K)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*stride))
}

// Equal reports whether two keys have the same bytes. It ends the life of views.
func (k *Keys[K]) Equal(a, b *K) bool {
	k.Reset()
	return k.View(a) == k.View(b)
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
