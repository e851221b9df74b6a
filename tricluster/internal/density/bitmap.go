package density

import "github.com/quarry/quarry/internal/codec"

// A bitmap has a bit for each id.
type bitmap []uint64

func bitmapWords(size int) int { return (size + 63) / 64 }

// bitmapAt returns the bitmap with which some entries start.
func bitmapAt(entries []uint32, size int) bitmap {
	return codec.View[uint64](codec.Bytes(entries[:2*bitmapWords(size)]))
}

// flip changes the bits of distinct ids.
func (b bitmap) flip(ids []uint32) {
	for _, id := range ids {
		b[id/64] ^= 1 << (id % 64)
	}
}

func (b bitmap) bit(id uint32) uint64 { return b[id/64] >> (id % 64) & 1 }

// count returns how many of the ids are set.
func (b bitmap) count(ids []uint32) (n uint64) {
	for _, id := range ids {
		n += b.bit(id)
	}
	return n
}
