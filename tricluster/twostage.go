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
	split := deliver(mr.MapPartitions(tuples, p.split), p.reducers).Named("tricluster.split")
	partials := deliver(mr.MapPartitions(split, p.buildPartials), p.lanes()).Named("tricluster.partials")
	return mr.MapPartitions(partials, p.mergePartials)
})

// split sends each tuple, with its number, to its reducer.
func (p *twoStage) split(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
	box, arity, number := openOutbox(t, out, p.reducers), p.arity(), uint32(t.Partition())<<p.placeBits
	for tuples := range in.Records() {
		for i := range tuples.rows {
			tuple := tuples.words[i*arity:][:arity]
			row := box.add(mr.Bucket(mix(0, tuple[p.groupBy]), p.reducers), arity+1)
			row[copy(row, tuple)] = number
			number++
		}
	}
	box.flush()
	return nil
}

// buildPartials gives rows of a key, a count, and that many members, each with its tuple.
func (p *twoStage) buildPartials(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
	box, cells, held := openOutbox(t, out, p.lanes()), mr.Scratch[rowSorter](t), mr.Scratch[[]uint32](t)
	paths, arity, width := p.paths(), p.arity(), p.cellWidth(false)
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
			for key, items := range cells.runs() {
				row := box.add(p.lane(axis, hashOf(key)), arity+memberAndTag*len(items))
				row[copy(row, key)] = uint32(len(items))
				for i, item := range items {
					cell := cells.row(item)
					row[arity+2*i], row[arity+2*i+1] = cell[arity-1], cell[arity]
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
	box.flush()
	return nil
}

func (p *twoStage) mergePartials(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
	g, arity, held := p.laneGrouper(t), p.arity(), mr.Scratch[[]uint32](t)
	for partials := range in.Records() {
		cells := (*held)[:0]
		for rest := partials.words; len(rest) > 0; {
			key, n := rest[:arity-1], rest[arity-1]
			for rest = rest[arity:]; n > 0; n, rest = n-1, rest[memberAndTag:] {
				cells = append(append(cells, key...), rest[0], rest[1])
			}
		}
		g.add(cells)
		*held = cells
	}
	p.sendGroups(t, g, out)
	return nil
}
