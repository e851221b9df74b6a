package parquetfile

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"
)

// plainValues rewrites a page of at most count values in the plain encoding, with a byte
// for each Boolean, so that only that one has to be turned into numbers and text.
func (c *Column) plainValues(dst, data []byte, encoding format.Encoding, count int) ([]byte, error) {
	if count > maxPageBytes/8 {
		return nil, errPageLimit
	}
	integer := !c.bytewise && c.Type != Real && (c.width == 4 || c.width == 8)
	switch {
	case c.Type == Boolean && encoding == format.Plain:
		for i := range min(count, 8*len(data)) {
			dst = append(dst, data[i/8]>>(i%8)&1)
		}
		return dst, nil
	case c.Type == Boolean && encoding == format.RLE:
		return appendBooleanRuns(dst, data, count)
	case encoding == format.ByteStreamSplit && c.width > 0:
		return appendJoinedStreams(dst, data, c.width), nil
	case encoding == format.DeltaBinaryPacked && integer:
		values, _, err := deltaIntegers(data, count)
		for _, value := range values {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(value))[:len(dst)+c.width]
		}
		return dst, err
	case encoding == format.DeltaLengthByteArray && c.bytewise:
		return c.appendDeltaArrays(dst, data, nil, count)
	case encoding == format.DeltaByteArray && c.bytewise:
		prefixes, data, err := deltaIntegers(data, count)
		if err != nil {
			return nil, err
		}
		return c.appendDeltaArrays(dst, data, prefixes, count)
	}
	return nil, fmt.Errorf("the Parquet encoding %d (%s) cannot be read for this type", encoding, encoding)
}

// appendBooleanRuns reads up to count values: nulls are counted too, but not stored.
func appendBooleanRuns(dst, data []byte, count int) ([]byte, error) {
	data, _, err := cutPrefixed(data)
	var bits rleDecoder
	bits.reset(data, 1)
	for bit := make([]int32, 1); len(dst) < count && bits.read(bit) == nil; {
		dst = append(dst, byte(bit[0]))
	}
	return dst, err
}

// cutPrefixed cuts off bytes that come after their length.
func cutPrefixed(data []byte) (cut, rest []byte, err error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

func appendJoinedStreams(dst, data []byte, width int) []byte {
	count := len(data) / width
	dst = slices.Grow(dst, count*width)[:count*width]
	for stream := range min(width, len(data)) {
		for i, b := range data[stream*count:][:count] {
			dst[i*width+stream] = b
		}
	}
	return dst
}

// appendDeltaArrays reads lengths and then bytes. Each value starts with a prefix of the one before, if there are prefixes.
func (c *Column) appendDeltaArrays(dst, data []byte, prefixes []int64, count int) ([]byte, error) {
	lengths, data, err := deltaIntegers(data, count)
	if err != nil || prefixes != nil && len(prefixes) != len(lengths) {
		return nil, errDeltas
	}
	var previous []byte
	for i, length := range lengths {
		shared, own := 0, int(int32(length))
		if prefixes != nil {
			shared = int(int32(prefixes[i]))
		}
		switch {
		case shared < 0 || shared > len(previous) || own < 0 || own > len(data) || c.width > 0 && shared+own != c.width:
			return nil, errDeltas
		case len(dst)+shared+own > maxPageBytes:
			return nil, errPageLimit
		case c.width == 0:
			dst = binary.LittleEndian.AppendUint32(dst, uint32(shared+own))
		}
		dst = append(append(dst, previous[:shared]...), data[:own]...)
		previous = dst[len(dst)-shared-own:]
		data = data[own:]
	}
	return dst, nil
}

var errDeltas = damaged("a page's differences cannot be read")

// deltaIntegers decodes at most limit integers that are stored as packed differences, and returns what follows.
func deltaIntegers(data []byte, limit int) (values []int64, rest []byte, err error) {
	const maxBlock = 1 << 16
	unsigned := func() uint64 {
		value, n := binary.Uvarint(data)
		if n <= 0 {
			err = errDeltas
			return 0
		}
		data = data[n:]
		return value
	}
	signed := func() int64 {
		zigzag := unsigned()
		return int64(zigzag>>1) ^ -int64(zigzag&1)
	}
	block := unsigned()
	parts := unsigned()
	count := unsigned()
	value := signed()
	if err != nil || block == 0 || block > maxBlock || parts == 0 || parts > block || block%(8*parts) != 0 || count > uint64(limit) {
		return nil, nil, errDeltas
	}
	values = []int64{value}
	for part := int(block / parts); len(values) < int(count); {
		least := signed()
		if err != nil || len(data) < int(parts) {
			return nil, nil, errDeltas
		}
		bitWidths := data[:parts]
		data = data[parts:]
		for _, bitWidth := range bitWidths {
			n := min(part, int(count)-len(values))
			if n == 0 {
				break
			}
			if bitWidth > 64 || n*int(bitWidth) > 8*len(data) {
				return nil, nil, errDeltas
			}
			values = append(values, make([]int64, n)...)
			differences := values[len(values)-n:]
			if bitWidth > 0 {
				bitpack.Unpack(differences, data, uint(bitWidth))
			}
			for i, difference := range differences {
				value += least + difference
				differences[i] = value
			}
			data = data[min(len(data), part*int(bitWidth)/8):]
		}
	}
	return values[:count], data, nil
}
