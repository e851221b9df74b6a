package parquetfile

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// padding is the spare capacity that bitpack needs after its input. Every page has it.
const padding = 2 * bitpack.PaddingInt64

// An rleDecoder decodes the hybrid of run lengths and bit packing a little at a time, so that a
// run which claims billions of values costs nothing until they are asked for.
type rleDecoder struct {
	rest     []byte
	bitWidth int
	// The current run has repeats copies of value left, or else packed values.
	repeats, packed int
	value           int32
	unpacked        []int32
	buffer          [256]int32
}

func (r *rleDecoder) reset(data []byte, bitWidth int) {
	r.rest = data
	r.bitWidth = bitWidth
	r.repeats = 0
	r.packed = 0
	r.unpacked = nil
}

var errShortPage = damaged("a page has too few values")

// skipRepeats passes over n values if the current run shows that they all equal value.
func (r *rleDecoder) skipRepeats(value int32, n int) bool {
	if r.repeats == 0 && r.packed == 0 && len(r.unpacked) == 0 && !r.nextRun() {
		return false
	}
	if r.repeats < n || r.value != value {
		return false
	}
	r.repeats -= n
	return true
}

func (r *rleDecoder) read(dst []int32) error {
	for len(dst) > 0 {
		var n int
		switch {
		case len(r.unpacked) > 0:
			n = copy(dst, r.unpacked)
			r.unpacked = r.unpacked[n:]
		case r.repeats > 0:
			n = min(r.repeats, len(dst))
			fill(dst[:n], r.value)
			r.repeats -= n
		case r.packed > 0:
			r.unpacked = r.buffer[:min(r.packed, len(r.buffer))]
			bitpack.Unpack(r.unpacked, r.rest, uint(r.bitWidth))
			r.packed -= len(r.unpacked)
			r.rest = r.rest[(len(r.unpacked)*r.bitWidth+7)/8:]
		case !r.nextRun():
			return errShortPage
		}
		dst = dst[n:]
	}
	return nil
}

func (r *rleDecoder) nextRun() bool {
	header, n := binary.Uvarint(r.rest)
	if n <= 0 || header >= 1<<32 || r.bitWidth > 32 {
		return false
	}
	count := int(header >> 1)
	rest := r.rest[n:]
	valueBytes := (r.bitWidth + 7) / 8
	switch {
	case header&1 == 1 && r.bitWidth == 0:
		r.repeats, r.value = 8*count, 0
	case header&1 == 1:
		r.packed = min(8*count, 8*len(rest)/r.bitWidth) // Some writers cut the last run short.
	case len(rest) < valueBytes:
		return false
	default:
		var value [4]byte
		copy(value[:], rest[:valueBytes])
		r.repeats = count
		r.value = int32(binary.LittleEndian.Uint32(value[:]))
		rest = rest[valueBytes:]
	}
	r.rest = rest
	return true
}

func fill[T any](dst []T, value T) {
	for i := range dst {
		dst[i] = value
	}
}
