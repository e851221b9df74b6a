package codec

import (
	"fmt"
	"reflect"
	"unsafe"
)

// Keys gives each key of one type its identifying bytes. It serves one goroutine.
type Keys[K comparable] struct {
	layout   *layout
	isString bool
	isDense  bool
	encoded  []byte
	reader   reader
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
	return Keys[K]{layout: l, isString: typ.Kind() == reflect.String, isDense: l.dense()}, nil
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
