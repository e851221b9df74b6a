package dictionary

import (
	"context"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// A literal is a whole number below literalLimit in its plain spelling. A domain of nothing
// else needs no table and no shuffle: a bitset of those that occur gives each its rank.
const (
	literalLimit  = 1 << 26
	literalDigits = 8
)

// leastLiteral holds the least literal of each length, under which there is a leading zero.
var leastLiteral = [literalDigits]uint64{0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// parseLiterals reports whether all cells are literals, and then codes holds their values.
// It loads eight bytes at once, which is safe as long as they lie inside the cell's page.
//
//go:norace
//go:nocheckptr
func parseLiterals(codes []uint32, cells []string) bool {
	const ones = 0x0101010101010101
	codes = codes[:len(cells)]
	for i, cell := range cells {
		last := uint(len(cell) - 1)
		if last >= literalDigits {
			return false
		}
		text := (*[8]byte)(unsafe.Pointer(unsafe.StringData(cell)))
		var padded [8]byte
		if uintptr(unsafe.Pointer(text))&4095 > 4096-8 {
			copy(padded[:], cell)
			text = &padded
		}
		digits := (binary.LittleEndian.Uint64(text[:]) ^ '0'*ones) << (56 - 8*last)
		// Each product joins neighbours: digits into pairs, pairs into fours, and fours into the number.
		value := (digits * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
		value = (value & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32
		if (digits|(digits+(0x80-10)*ones))&(0x80*ones) != 0 || value < leastLiteral[last] || value >= literalLimit {
			return false
		}
		codes[i] = uint32(value)
	}
	return true
}

func markLiterals(present []uint64, literals []uint32) []uint64 {
	for _, literal := range literals {
		if at := int(literal / 64); at >= len(present) {
			present = append(present, make([]uint64, at+1-len(present))...)
		}
		present[literal/64] |= 1 << (literal % 64)
	}
	return present
}

// A bitsetWord says which of 32 literals occur, and how many smaller ones do.
type bitsetWord struct{ present, before uint32 }

// A literalSet is the broadcast bitset of a domain. It is empty unless the domain is of literals.
type literalSet struct {
	shared mr.Shared[bitsetWord]
	words  int
}

func (d *Dictionary) rankLiterals(ctx context.Context, stats []domainStats) (err error) {
	session := d.localBlocks.Session()
	for domain, s := range stats {
		if len(s.literals) == 0 {
			continue
		}
		words := make([]bitsetWord, 2*len(s.literals))
		for i := range words {
			words[i] = bitsetWord{uint32(s.literals[i/2] >> (i % 2 * 32)), uint32(d.Sizes[domain])}
			d.Sizes[domain] += bits.OnesCount32(words[i].present)
		}
		if words[len(words)-1].present == 0 {
			words = words[:len(words)-1]
		}
		d.literals[domain].words = len(words)
		if d.literals[domain].shared, err = mr.BroadcastSlice(ctx, session, words); err != nil {
			return err
		}
		d.Words[domain] = formatJob.Apply(session, formatParams{literalSet: d.literals[domain]})
	}
	return nil
}

func rankLiterals(ids, literals []uint32, words []bitsetWord) {
	// Ids that already run from 0 without a gap, as in most exported graphs, are their own ranks.
	if last := words[len(words)-1]; int(last.before) == 32*(len(words)-1) && last.present&(last.present+1) == 0 {
		copy(ids, literals)
		return
	}
	for i, literal := range literals {
		w := words[literal/32]
		ids[i] = w.before + uint32(bits.OnesCount32(w.present&(1<<(literal%32)-1)))
	}
}

type formatParams struct {
	literalSet
	// If picks is set, only the bitset words that hold these ids are written out.
	picks bool
	ids   []uint32
}

// partitionBitsetWords is how much of a bitset one partition of formatJob covers.
var partitionBitsetWords = threshold.Size{Normal: 1 << 13, Tiny: 2}

// formatJob writes out the literals that occur, as text.
var formatJob = mr.DefineSource("dictionary.spell", func(p formatParams) mr.Flow[Words] {
	step := partitionBitsetWords.Get()
	return mr.Generate((p.words+step-1)/step, func(t *mr.Task, out *mr.Out[Words]) error {
		start := t.Partition() * step
		words := p.shared.Get(t)
		run := Words{First: words[start].before}
		for i := start; i < min(start+step, p.words); i++ {
			n := bits.OnesCount32(words[i].present)
			if p.picks && !anyWithin(p.ids, words[i].before, n) {
				run.emit(out.Emit)
				run.First += uint32(n)
				continue
			}
			for rest := words[i].present; rest != 0; rest &= rest - 1 {
				run.text = strconv.AppendInt(run.text, int64(32*i+bits.TrailingZeros32(rest)), 10)
				run.endWord()
				if run.full() {
					run.emit(out.Emit)
				}
			}
		}
		run.emit(out.Emit)
		return nil
	})
})
