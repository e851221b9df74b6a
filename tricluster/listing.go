package tricluster

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
)

// fewRows is the longest listing for which only the sets and names that it shows are fetched.
const fewRows = 1000

// A row is one tricluster on its way to being listed.
type row struct {
	score      uint64 // lower comes first
	box        box
	generating []uint32
}

// rowOrder breaks ties by the least generating tuple. Each tuple generates one tricluster,
// and ids are in the order of names, so this depends on the content alone.
var rowOrder = mr.Order[row]{
	Key: func(r *row) uint64 { return r.score },
	Compare: func(a, b *row) int {
		if a.score == ^uint64(huge) && *a.box.covered() == 0 {
			if c := exactVolume(b.box.sizes()).Cmp(exactVolume(a.box.sizes())); c != 0 {
				return c
			}
		}
		return slices.Compare(a.box.least(), b.box.least())
	},
}

// score orders boxes by covered times density or, if that was skipped, by volume.
func (b box) score() uint64 {
	if covered := uint64(*b.covered()); covered > 0 {
		return ^mr.FloatKey(perVolume(covered*covered, b.sizes()))
	}
	return ^volumeOf(b.sizes())
}

// ordered returns the first top rows, or all if top is negative.
func (r *Result) ordered(top int) mr.Dataset[row] {
	p := ordering{top, math.MaxUint64}
	if top >= 0 && top < len(r.leaders) {
		p.last = r.leaders[top]
	}
	return orderJob.Apply(r.kept.Dataset, p)
}

type ordering struct {
	top int
	// last is a score that at least top rows reach, so those after it need not be sorted.
	last uint64
}

var orderJob = mr.Define("tricluster.order", func(p ordering, in mr.Flow[batch]) mr.Flow[row] {
	return mr.Top(mr.MapBlocks(in, func(t *mr.Task, batches []batch, out *mr.Out[row]) error {
		rows := mr.Scratch[[]row](t)
		for _, boxes := range batches {
			if boxes.tally.leader <= p.last {
				*rows = boxes.appendRows((*rows)[:0], p.last)
				out.EmitBlock(*rows)
			}
		}
		return nil
	}), p.top, rowOrder)
})

func (b *batch) appendRows(rows []row, last uint64) []row {
	generating := b.generating
	for i := range b.rows {
		r := row{box: b.box(i)}
		if len(generating) > 0 {
			n := int(*r.box.generators()) * r.box.arity()
			r.generating, generating = generating[:n], generating[n:]
		}
		if r.score = r.box.score(); r.score <= last {
			rows = append(rows, r)
		}
	}
	return rows
}

// A legend is what it takes to spell out rows.
type legend struct {
	sets  shelf
	names []dictionary.Names
}

// list returns the first top rows, or all if top is negative, with their legend.
func (r *Result) list(ctx context.Context, top int) (mr.Dataset[row], legend, error) {
	rows, l := r.ordered(top), legend{}
	var wanted [][]uint32
	var err error
	if top >= 0 && top <= fewRows {
		rows, l.sets, wanted, err = r.fetch(ctx, rows, top)
	} else {
		var sorted mr.Cached[row]
		if sorted, err = keep(ctx, r, rows); err == nil {
			rows = sorted.Dataset
			l.sets, err = r.shelf(ctx)
		}
	}
	for axis := 0; axis < r.shape.arity() && err == nil; axis++ {
		var names dictionary.Names
		if wanted == nil {
			names, err = r.names.Names(ctx, axis)
		} else {
			names, err = r.names.NamesOf(ctx, axis, wanted[axis])
		}
		l.names, r.cleanup = append(l.names, names), append(r.cleanup, func() { names.Release(r.session) })
	}
	return rows, l, err
}

// fetch brings a few rows to the driver, and gives them a catalogue of their own. It also returns the ids that they show.
func (r *Result) fetch(ctx context.Context, sorted mr.Dataset[row], top int) (_ mr.Dataset[row], sets shelf, shown [][]uint32, err error) {
	var rows []row
	if top > 0 {
		if rows, err = sorted.Collect(ctx); err != nil {
			return sorted, sets, nil, err
		}
	}
	p := fetching{r.shape, r.sets.bases, make([][]uint32, r.shape.arity())}
	for axis := range p.ids {
		for _, row := range rows {
			p.ids[axis] = append(p.ids[axis], row.box[axis])
		}
		p.ids[axis] = sortedSet(p.ids[axis])
	}
	words, err := fetchJob.Apply(r.sets.words.Dataset, p).Collect(ctx)
	if err != nil {
		return sorted, sets, nil, err
	}
	at := uint32(0)
	for axis, ids := range p.ids {
		var members []uint32
		moved := slices.Clone(ids)
		for i, id := range ids {
			if id&lone != 0 {
				members = append(members, id&^lone)
			} else {
				moved[i], members, at = at, append(members, idsAt(words, at)...), at+1+words[at]
			}
		}
		for _, row := range rows {
			i, _ := slices.BinarySearch(ids, row.box[axis])
			row.box[axis] = moved[i]
		}
		shown = append(shown, sortedSet(members))
	}
	cached := mr.FromSlice(r.session, rows)
	sets.starts = make([]int, len(p.ids))
	sets.words, err = mr.BroadcastSlice(ctx, r.session, words)
	r.cleanup = append(r.cleanup, cached.Release, func() { sets.words.Release(r.session) })
	return cached.Dataset, sets, shown, err
}

// sortedSet sorts by radix, since a few triclusters can have a great many members.
func sortedSet(ids []uint32) []uint32 {
	words := make([]uint64, 2*len(ids))
	for i, id := range ids {
		words[i] = uint64(id)
	}
	sorted, _ := radix.SortBits(words[:len(ids)], words[len(ids):], 0, 32)
	for i, word := range sorted {
		ids[i] = uint32(word)
	}
	return slices.Compact(ids)
}

type fetching struct {
	shape
	bases []uint32
	ids   [][]uint32 // by axis, rising
}

// fetchJob gives the catalogue's entries for some sets.
var fetchJob = mr.Define("tricluster.fetch", func(p fetching, in mr.Flow[uint32]) mr.Flow[uint32] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[uint32], out *mr.Out[uint32]) error {
		ids, at := p.ids[p.axisOf(t.Partition())], int(p.bases[t.Partition()])
		first, _ := slices.BinarySearch(ids, uint32(at))
		ids = ids[first:]
		owed := 0 // the words of an entry that goes on from the last block
		for block := range in.Blocks() {
			out.EmitBlock(block[:min(owed, len(block))])
			for owed = max(0, owed-len(block)); len(ids) > 0 && int(ids[0]) < at+len(block); ids = ids[1:] {
				entry := block[int(ids[0])-at:]
				n := 1 + int(entry[0])
				out.EmitBlock(entry[:min(n, len(entry))])
				owed = max(0, n-len(entry))
			}
			at += len(block)
		}
		return nil
	})
})

// A speller gives names for one task.
type speller struct {
	sets  [][]uint32
	names []*dictionary.Lookup
	room  uint32
	words []string
}

func (l legend) speller(t *mr.Task) *speller {
	s := mr.Scratch[speller](t)
	if s.sets == nil {
		s.sets = l.sets.get(t)
		for _, names := range l.names {
			s.names = append(s.names, names.Get(t))
		}
	}
	return s
}

// set returns the names in a set. The slice lasts until the next call.
func (s *speller) set(axis int, id uint32) []string {
	s.words = s.names[axis].AppendNames(s.words[:0], membersOf(s.sets[axis], id, &s.room))
	return s.words
}

// column returns the names on one axis of some tuples, in the same slice.
func (s *speller) column(axis int, tuples []uint32) []string {
	s.words = s.words[:0]
	for i := axis; i < len(tuples); i += len(s.names) {
		s.words = append(s.words, s.names[axis].Name(tuples[i]))
	}
	return s.words
}
