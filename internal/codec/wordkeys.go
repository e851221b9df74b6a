package codec

import (
	"math/bits"
	"unsafe"
)

// wordKeys are keys of whole 32-bit words, with no padding, that lie stride bytes apart.
// They are hashed and compared in place. These loops are not generic, so their helpers are always inlined.
type wordKeys struct {
	first        unsafe.Pointer
	size, stride uintptr
}

func (k wordKeys) at(i int) unsafe.Pointer { return unsafe.Add(k.first, uintptr(i)*k.stride) }

func word64(key unsafe.Pointer, at uintptr) uint64 { return *(*uint64)(unsafe.Add(key, at)) }
func word32(key unsafe.Pointer, at uintptr) uint64 { return uint64(*(*uint32)(unsafe.Add(key, at))) }

// fold joins the halves of a full product, in which every bit of both factors counts.
func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func (k wordKeys) hash(hashes []uint64) {
	for i := range hashes {
		key, hash := k.at(i), uint64(0x9e3779b97f4a7c15)
		for at := uintptr(0); at+16 <= k.size; at += 16 {
			hash = fold(hash^word64(key, at), word64(key, at+8)^0xe7037ed1a0b428db)
		}
		if k.size%16 >= 8 {
			hash = fold(hash^word64(key, k.size&^15), 0x8ebc6af09c88c6e3)
		}
		if k.size%8 != 0 {
			hash = fold(hash^word32(key, k.size-4), 0x589965cc75374cc3)
		}
		hashes[i] = fold(hash, 0xd1b54a32d192ed03)
	}
}

// changes takes no branch on whether two keys differ, which could not be predicted.
func (k wordKeys) changes(places []int) []int {
	n := 0
	for i := 1; i < len(places); i++ {
		before, key := k.at(i-1), k.at(i)
		difference := word32(before, k.size-4) ^ word32(key, k.size-4)
		for at := uintptr(0); at+8 <= k.size; at += 8 {
			difference |= word64(before, at) ^ word64(key, at)
		}
		places[n] = i
		n += int((difference | -difference) >> 63)
	}
	return places[:n]
}
