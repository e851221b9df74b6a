package mr

import (
	"cmp"
	"math"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/quarry/quarry/internal/radix"
)

// An Order sorts records. Make one with [By], [Descending] and [Then].
// Records that it finds equal keep the order that they came in.
//
// To write one by hand: records go by Key, as an unsigned number, and those with equal keys
// by Compare. Either may be nil. Keys are sorted by radix, which is faster than comparing.
type Order[T any] struct {
	Key     func(*T) uint64
	Compare func(a, b *T) int
}

// Sortable is what [By] can sort by.
type Sortable interface{ cmp.Ordered | time.Time }

// By returns the rising order of a key: a number, a string by its bytes, or a time. NaN comes first.
func By[T any, K Sortable](key func(T) K) Order[T] {
	var order Order[T]
	switch kind := reflect.TypeFor[K]().Kind(); kind {
	case reflect.String:
		order.Key = func(record *T) uint64 { return radix.StringKey(as[string](key(*record))) }
		order.Compare = func(a, b *T) int { return strings.Compare(as[string](key(*a)), as[string](key(*b))) }
	case reflect.Struct:
		order.Key = func(record *T) uint64 { return signedKey(as[time.Time](key(*record)).Unix()) }
		order.Compare = func(a, b *T) int { return as[time.Time](key(*a)).Compare(as[time.Time](key(*b))) }
	default:
		order.Key = func(record *T) uint64 { return numberKey(kind, key(*record)) }
	}
	return order
}

// as gives a value its underlying type.
func as[To, From any](value From) To { return *(*To)(unsafe.Pointer(&value)) }

func signedKey(n int64) uint64 { return uint64(n) ^ 1<<63 }

// numberKey returns a key that rises with a number of the given kind.
func numberKey[K Sortable](kind reflect.Kind, number K) uint64 {
	var x float64
	switch kind {
	case reflect.Int:
		return signedKey(int64(as[int](number)))
	case reflect.Int8:
		return signedKey(int64(as[int8](number)))
	case reflect.Int16:
		return signedKey(int64(as[int16](number)))
	case reflect.Int32:
		return signedKey(int64(as[int32](number)))
	case reflect.Int64:
		return signedKey(as[int64](number))
	case reflect.Uint, reflect.Uintptr:
		return uint64(as[uint](number))
	case reflect.Uint8:
		return uint64(as[uint8](number))
	case reflect.Uint16:
		return uint64(as[uint16](number))
	case reflect.Uint32:
		return uint64(as[uint32](number))
	case reflect.Uint64:
		return as[uint64](number)
	case reflect.Float32:
		x = float64(as[float32](number))
	default:
		x = as[float64](number)
	}
	if math.IsNaN(x) {
		return 0
	}
	return FloatKey(x)
}

// Descending reverses an order. Equal records still keep the order that they came in.
func Descending[T any](order Order[T]) Order[T] {
	order = order.complete()
	reversed := Order[T]{Key: func(record *T) uint64 { return ^order.Key(record) }}
	if order.Compare != nil {
		reversed.Compare = func(a, b *T) int { return order.Compare(b, a) }
	}
	return reversed
}

// Then sorts by the first order, and breaks its ties by each later one in turn.
func Then[T any](first Order[T], later ...Order[T]) Order[T] {
	if len(later) == 0 {
		return first
	}
	rest := Then(later[0], later[1:]...).complete()
	return Order[T]{Key: first.Key, Compare: func(a, b *T) int {
		if first.Compare != nil {
			if c := first.Compare(a, b); c != 0 {
				return c
			}
		}
		return rest.compare(rest.Key(a), rest.Key(b), a, b)
	}}
}

// FloatKey returns a key that rises with x, for an [Order] written by hand.
func FloatKey(x float64) uint64 {
	b := math.Float64bits(x + 0)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

func (o Order[T]) complete() Order[T] {
	if o.Key == nil {
		o.Key = func(*T) uint64 { return 0 }
	}
	return o
}

func (o Order[T]) compare(aKey, bKey uint64, a, b *T) int {
	switch {
	case aKey < bKey:
		return -1
	case aKey > bKey:
		return 1
	case o.Compare == nil:
		return 0
	}
	return o.Compare(a, b)
}
