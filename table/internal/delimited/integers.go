package delimited

import (
	"encoding/binary"

	"github.com/quarry/quarry/table/internal/format"
)

// readIntegers reads a column that is wanted as whole numbers straight from the chunk.
// It reports false unless each cell is empty or plain digits.
func (p *chunkParser) readIntegers(slot, position int) bool {
	to := p.b.Integers(slot)
	if to == nil || position < 0 {
		return false
	}
	text, starts, ends, width := p.Text, p.Starts, p.Ends, p.Width
	for row := range to.Ints {
		start, end := starts[row*width+position], ends[row*width+position]
		n, plain := int64(0), false
		if length := end - start; length-1 < 8 && end >= 8 {
			n, plain = lastDigits(binary.LittleEndian.Uint64(text[end-8:]), length)
		}
		if !plain {
			n, plain = format.PlainInteger(text[start:end])
			to.Missing[row] = start == end
			if !plain && start < end {
				return false
			}
		}
		to.Ints[row] = n
	}
	p.b.FilledIntegers(slot)
	return true
}

// lastDigits reads the last bytes of a word, from 1 to 8 of them, without a branch on their number.
func lastDigits(word uint64, length uint32) (n int64, allDigits bool) {
	const ones = 0x0101010101010101
	unused := (64 - 8*length) % 64
	digits := (word ^ '0'*ones) >> unused << unused
	allDigits = (digits|(digits+(0x80-10)*ones))&(0x80*ones) == 0
	// Each product joins neighbours: digits into pairs, pairs into fours, and those into eight.
	digits = digits * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	digits = digits * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(digits * (10000<<32 + 1) >> 32), allDigits
}
