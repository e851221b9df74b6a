package dictionary

import (
	"context"
	"math/bits"
	"strconv"

	"github.com/quarry/quarry/mr"
)

// A literal is a whole number below literalLimit in its plain spelling. A domain of nothing
// else needs no table and no shuffle: a bitset of those that occur gives each its rank.
const (
	literalLimit  = 1 << 26
	literalDigits = 8
)

// parseLiterals reports whether all cells are literals, and then codes holds their values.
func parseLiterals(codes []uint32, cells []string) bool {
	for i, cell := range cells {
		if len(cell) == 0 || len(cell) > literalDigits || cell[0] == '0' && len(cell) > 1 {
			return false
		}
		var value uint32
		for _, c := range []byte(cell) {
			if c-'0' > 9 {
				return false
			}
			value = 10*value + uint32(c-'0')
		}
		if codes[i] = value; value >= literalLimit {
			return false
		}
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

// A literalWord says which of 32 literals occur, and how many smaller ones do.
type literalWord struct{ present, before uint32 }

func (d *Dictionary) rankLiterals(ctx context.Context, surveys []survey) (err error) {
	session := d.drafts.Session()
	for domain, s := range surveys {
		if len(s.literals) == 0 {
			continue
		}
		words := make([]literalWord, 2*len(s.literals))
		for i := range words {
			words[i] = literalWord{uint32(s.literals[i/2] >> (i % 2 * 32)), uint32(d.Sizes[domain])}
			d.Sizes[domain] += bits.OnesCount32(words[i].present)
		}
		if d.literals[domain], err = mr.BroadcastSlice(ctx, session, words); err != nil {
			return err
		}
		d.Words[domain] = spellJob.Apply(session, spelling{d.literals[domain], len(words)})
	}
	return nil
}

func rankLiterals(ids, literals []uint32, words []literalWord) {
	for i, literal := range literals {
		w := words[literal/32]
		ids[i] = w.before + uint32(bits.OnesCount32(w.present&(1<<(literal%32)-1)))
	}
}

type spelling struct {
	literals mr.Shared[literalWord]
	words    int
}

var spellJob = mr.DefineSource("dictionary.spell", func(p spelling) mr.Flow[Words] {
	const step = 1 << 13
	return mr.Generate((p.words+step-1)/step, func(t *mr.Task, out *mr.Out[Words]) error {
		start, words := t.Partition()*step, p.literals.Get(t)
		run := Words{First: words[start].before}
		for i := start; i < min(start+step, p.words); i++ {
			for rest := words[i].present; rest != 0; rest &= rest - 1 {
				run.text = strconv.AppendInt(run.text, int64(32*i+bits.TrailingZeros32(rest)), 10)
				if run.endWord(); run.full() {
					run.emit(out.Emit)
				}
			}
		}
		run.emit(out.Emit)
		return nil
	})
})
