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
	for block := range in.Records() {
		t.CountGroup(m.add(rowList{3 * arity, block.words}, p.listed))
	}
	if p.density != nil {
		p.density.measure(t, m.boxes.words)
	}
	m.send(out, p.density != nil, p.listed)
	return nil
}

// add takes boxes without counts, and returns the most generators that one of them now has.
func (m *merger) add(rows rowList, listed bool) int {
	next, least, most := uint32(m.boxes.len()), rows.width/3*2, uint32(1)
	for i, number := range m.boxes.add(rows) {
		b, tuple := box(m.boxes.at(number)), rows.at(uint32(i))[least:]
		if listed {
			m.generators.words = append(append(m.generators.words, number), tuple...)
		}
		if number == next {
			*b.generators(), *b.covered(), next = 1, 0, next+1
			continue
		}
		*b.generators()++
		if most = max(most, *b.generators()); slices.Compare(tuple, b[least:][:len(tuple)]) < 0 {
			copy(b[least:], tuple)
		}
	}
	return int(most)
}

// send passes on the boxes, without those that were measured and are not dense enough.
func (m *merger) send(out *mr.Out[batch], measured, listed bool) {
	m.generators.sort()
	generators, width := m.generators.items, m.boxes.width
	// The boxes that are kept move up in place.
	kept := batch{words: m.boxes.words[:0], generating: m.generating[:0]}
	flush := func() {
		if kept.rows > 0 {
			kept.tally = tallyOf(rowList{width, kept.words})
			out.Emit(kept)
		}
		kept = batch{words: kept.words[len(kept.words):], generating: kept.generating[:0]}
	}
	for rest, dropped := m.boxes.words, false; len(rest) > 0; rest = rest[width:] {
		b := box(rest[:width])
		var own []uint64
		if listed {
			own, generators = generators[:*b.generators()], generators[*b.generators():]
		}
		if measured && *b.covered() == 0 {
			dropped = true
			continue
		}
		if kept.rows, kept.words = kept.rows+1, kept.words[:len(kept.words)+width]; dropped {
			copy(kept.words[len(kept.words)-width:], b)
		}
		for _, item := range own {
			kept.generating = append(kept.generating, m.generators.row(item)[1:]...)
		}
		if len(kept.words)+len(kept.generating) >= 2*parcelWords {
			flush()
		}
	}
	flush()
	m.generating = kept.generating
}
