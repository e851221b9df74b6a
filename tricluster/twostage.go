package tricluster

import (
	"cmp"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
)

// partialWords is how much a first reducer holds before it sends on the partial sets so far.
const partialWords = 512 << 10

type twoStage struct {
	shape
	groupBy, reducers int
}

// twoStageJob is the paper's main plan. A tuple goes to a single reducer, by one of its ids.
// A reducer's prime sets are whole on the other axes but partial on that one, so the second
// stage merges them. It does so by key, where the paper's second mapper reads all of them.
var twoStageJob = mr.Define("tricluster.merge-partials", func(p twoStage, tuples mr.Flow[parcel]) mr.Flow[parcel] {
	p.reducers = cmp.Or(p.reducers, p.parts)
	split := p.deal(tuples, p.reducers, dealer{firstNumbers(p.arity()), hashOver([]int{p.groupBy}), 0, p.reducers}).Named("tricluster.split")
	partials := deliver(mr.MapPartitions(split, p.buildPartials), p.lanes()).Named("tricluster.partials")
	return mr.MapPartitions(partials, p.mergePartials)
})

// buildPartials gives rows of a key, a count, and that many members, each with its tuple.
func (p *twoStage) buildPartials(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
	box, cells, held := openOutbox(t, out, p.lanes()), mr.Scratch[grouper](t), mr.Scratch[[]uint32](t)
	paths, arity, width := p.paths(), p.arity(), p.arity()+1
	send := func() {
		for axis, path := range paths {
			cells.start(width, p.idBits(path))
			cells.words = codec.Resized(cells.words, len(*held))
			for at := 0; at < len(*held); at += width {
				tuple, cell := (*held)[at:], cells.words[at:]
				for to, from := range path {
					cell[to] = tuple[from]
				}
				cell[arity] = tuple[arity]
			}
			for _, group := range cells.groups(1) {
				key, members := cells.key(group), cells.members(group)
				row := box.add(p.lane(axis, hashOf(key)), arity+memberAndTag*len(members))
				row[copy(row, key)] = uint32(len(members))
				for i, tuple := range cells.tags(group) {
					row[arity+2*i], row[arity+2*i+1] = members[i], tuple
				}
			}
		}
		*held = (*held)[:0]
	}
	received := 0
	for tuples := range in.Records() {
		if *held, received = append(*held, tuples.words...), received+tuples.rows; len(*held) >= partialWords {
			send()
		}
	}
	send()
	t.CountGroup(received)
	box.close()
	return nil
}

func (p *twoStage) mergePartials(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
	g, arity := p.laneGrouper(t, p.pathBits(p.axisOf(t.Partition()))), p.arity()
	for partials := range in.Records() {
		for rest := partials.words; len(rest) > 0; {
			key, n := rest[:arity-1], int(rest[arity-1])
			members := rest[arity:][:memberAndTag*n]
			for cells := g.room(n); len(cells) > 0; cells, members = cells[g.width:], members[memberAndTag:] {
				copy(cells, key)
				cells[arity-1], cells[arity] = members[0], members[1]
			}
			rest = rest[arity+memberAndTag*n:]
		}
	}
	return p.sendGroups(t, g, out)
}
