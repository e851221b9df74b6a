package density

import "github.com/quarry/quarry/internal/codec"

// A Bitmap has a bit for each id.
type Bitmap []uint64

// NewBitmap returns an empty bitmap for the ids below size.
func NewBitmap(size int) Bitmap { return make(Bitmap, bitmapWords(size)) }

func bitmapWords(size int) int { return (size + 63) / 64 }

// bitmapAt returns the bitmap with which some entries start.
func bitmapAt(entries []uint32, size int) Bitmap {
	return codec.View[uint64](codec.Bytes(entries[:2*bitmapWords(size)]))
}

// Flip changes the bits of distinct ids.
func (b Bitmap) Flip(ids []uint32) {
	for _, id := range ids {
		b[id/64] ^= 1 << (id % 64)
	}
}

// Bit returns 1 if an id is set, and else 0.
func (b Bitmap) Bit(id uint32) uint64 { return b[id/64] >> (id % 64) & 1 }

// count returns how many of the ids are set.
func (b Bitmap) count(ids []uint32) (n uint64) {
	for _, id := range ids {
		n += b.Bit(id)
	}
	return n
}

// HasAny reports whether one of the ids is set.
func (b Bitmap) HasAny(ids []uint32) bool {
	for _, id := range ids {
		if b.Bit(id) != 0 {
			return true
		}
	}
	return false
}
