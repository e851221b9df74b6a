package tricluster

import (
	"slices"

	"github.com/quarry/quarry/mr"
)

// A merger holds a partition's distinct boxes.
type merger struct {
	boxes rowSet
	// generators holds rows of a box's number and a generating tuple, when those are listed.
	generators rowSorter
	generating []uint32
}

// merge joins equal boxes, and measures them.
func (p *assembly) merge(t *mr.Task, in mr.In[parcel], out *mr.Out[batch]) error {
	m, arity := mr.Scratch[merger](t), p.arity()
	m.boxes.reset(boxWidth(arity), arity)
	m.boxes.reserve(p.partRows)
	m.generators.start(1+arity, append([]uint{32}, p.idBits(firstNumbers(arity))...))
	limit := p.limit("a list of up to %d generators", generatorBytes)
	for block := range in.Records() {
		if !p.listed || limit.admits(block.rows) {
			t.CountGroup(m.add(rowList{3 * arity, block.words}, p.listed))
		}
	}
	if err := limit.check(); err != nil {
		return err
	}
	if m.generators.sort(); p.density != nil {
		p.density.measure(t, m.boxes.words)
		m.dropUncovered(p.listed)
	}
	m.send(out)
	return nil
}

// add takes boxes without counts, and returns the most generators that one of them now has.
func (m *merger) add(rows rowList, listed bool) int {
	next, least, most := uint32(m.boxes.len()), rows.width/3*2, uint32(1)
	numbers := m.boxes.add(rows)
	words, width := m.boxes.words, m.boxes.width
	for i, number := range numbers {
		counts := (*[boxCounts]uint32)(words[int(number)*width+rows.width:])
		if number == next {
			*counts, next = [boxCounts]uint32{1, 0}, next+1
			continue
		}
		counts[0]++
		most = max(most, counts[0])
		if tuple, first := rows.at(uint32(i))[least:], m.boxes.at(number)[least:rows.width]; slices.Compare(tuple, first) < 0 {
			copy(first, tuple)
		}
	}
	for i := 0; listed && i < len(numbers); i++ {
		m.generators.words = append(append(m.generators.words, numbers[i]), rows.at(uint32(i))[least:]...)
	}
	return int(most)
}

// dropUncovered takes out the boxes that were not dense enough, and their generators, which are sorted.
func (m *merger) dropUncovered(listed bool) {
	boxes, generators, rest := m.boxes.words[:0], m.generators.items[:0], m.generators.items
	for row := range slices.Chunk(m.boxes.words, m.boxes.width) {
		b, n := box(row), uint32(0)
		if listed {
			n = *b.generators()
		}
		if *b.covered() > 0 {
			boxes, generators = append(boxes, b...), append(generators, rest[:n]...)
		}
		rest = rest[n:]
	}
	m.boxes.words, m.generators.items = boxes, generators
}

// send passes on the boxes in batches.
func (m *merger) send(out *mr.Out[batch]) {
	generators, width := m.generators.items, m.boxes.width
	for words := range slices.Chunk(m.boxes.words, (parcelWords/width+1)*width) {
		boxes := rowList{width, words}
		tally, generating := tallyOf(boxes), m.generating[:0]
		if len(generators) > 0 {
			for _, item := range generators[:tally.generators] {
				generating = append(generating, m.generators.row(item)[1:]...)
			}
			generators, m.generating = generators[tally.generators:], generating
		}
		out.Emit(batch{boxes.len(), words, generating, tally})
	}
}
