package tricluster

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
)

// A box is a tricluster as a row: for each axis the id of its set, then the sets' sizes, then
// its least generating tuple, and last the number of generators and of tuples covered.
type box []uint32

const boxCounts = 2

func boxWidth(arity int) int { return 3*arity + boxCounts }

func (b box) arity() int          { return (len(b) - boxCounts) / 3 }
func (b box) sets() []uint32      { return b[:b.arity()] }
func (b box) sizes() []uint32     { return b[b.arity() : 2*b.arity()] }
func (b box) least() []uint32     { return b[2*b.arity() : len(b)-boxCounts] }
func (b box) generators() *uint32 { return &b[len(b)-2] }
func (b box) covered() *uint32    { return &b[len(b)-1] }

// largest returns the axis of the largest set.
func largest(sizes []uint32) (axis int) {
	for i, size := range sizes {
		if size > sizes[axis] {
			axis = i
		}
	}
	return axis
}

// A batch is boxes end to end, and all their generating tuples in turn if those are wanted.
type batch struct {
	rows              int
	words, generating []uint32
}

// Records implements mr.Batch.
func (b *batch) Records() int { return b.rows }

func (b *batch) box(i int) box {
	width := len(b.words) / b.rows
	return b.words[i*width:][:width]
}

// assemble gives ids to the prime sets, and makes, merges, measures and filters the triclusters.
func (r *Result) assemble(ctx context.Context, primes mr.Dataset[parcel]) (err error) {
	p := assembly{shape: r.shape, leastSizes: r.options.leastSizes(r.shape.arity()), listed: r.options.Generators}
	var tree index
	if !r.options.SkipDensity {
		// The index comes first, so that its shuffles are gone before those of the sets take their room.
		if tree, err = r.buildIndex(ctx, false); err != nil {
			return err
		}
		defer tree.release(r.session)
	}
	identified, err := r.identify(ctx, primes)
	defer identified.Release()
	if err != nil {
		return err
	}
	if p.bases = r.sets.bases; !r.options.SkipDensity {
		if tree.sets, err = r.shelf(ctx); err != nil {
			return err
		}
		p.density = &measuring{tree, newThreshold(r.options.MinDensity)}
	}
	if r.kept, err = keep(ctx, r, assembleJob.Apply(r.tuples.Dataset, identified.Consume(), p)); err != nil {
		return err
	}
	if r.tally, err = tallyJob.Apply(r.kept.Dataset, mr.None{}).One(ctx); err != nil {
		return err
	}
	r.Count, r.MeanDensity = r.kept.Len(), r.tally.meanDensity(r.kept.Len())
	return nil
}

type assembly struct {
	shape
	bases      []uint32
	leastSizes []int
	listed     bool
	density    *measuring
}

var assembleJob = mr.Define2("tricluster.merge", func(p assembly, tuples, identified mr.Flow[parcel]) mr.Flow[batch] {
	notices := deliver(travelling(identified), p.parts).Named("tricluster.notify")
	boxes := deliver(mr.Zip(tuples, notices, p.makeBoxes), p.parts).Named("tricluster.assemble")
	return mr.MapPartitions(boxes, p.merge)
})

// makeBoxes gives each tuple's box, without its counts. Boxes are addressed by their largest
// set, so that equal ones meet, and so do those whose densities share work.
func (p *assembly) makeBoxes(t *mr.Task, tuples, notices mr.In[parcel], out *mr.Out[parcel]) error {
	arity, tupleWidth, width := p.arity(), p.tupleWidth(), 3*p.arity()
	held := mr.Scratch[[]uint32](t)
	boxes := (*held)[:0]
	for block := range tuples.Records() {
		at := len(boxes)
		boxes = codec.Resized(boxes, at+block.rows*width)
		for i := range block.rows {
			b := boxes[at+i*width:][:width]
			for axis, id := range block.words[i*tupleWidth:][:arity] {
				b[axis], b[arity+axis], b[2*arity+axis] = lone|id, 1, id
			}
		}
	}
	for block := range notices.Records() {
		sets, base := boxes[p.axisOf(block.from):], p.bases[block.from]
		for notice := range slices.Chunk(block.words, noticeWidth) {
			at := int(notice[0]) * width
			sets[at], sets[at+arity] = base+notice[1], notice[2]
		}
	}
	outbox := openOutbox(t, out, p.parts)
	for b := range slices.Chunk(boxes, width) {
		if sizes := b[arity : 2*arity]; p.largeEnough(sizes) {
			copy(outbox.add(mr.Bucket(meetingHash(b[:arity], sizes), p.parts), width), b)
		}
	}
	outbox.flush()
	*held = boxes
	return nil
}

func (p *assembly) largeEnough(sizes []uint32) bool {
	for axis, least := range p.leastSizes {
		if int(sizes[axis]) < least {
			return false
		}
	}
	return true
}

// meetingHash also heeds the other sets where one set could draw too many boxes. Any number may
// share a small set, and have little work in common; a vast one is split among several partitions.
func meetingHash(sets, sizes []uint32) uint64 {
	const worthSharing, membersPerPartition = 64, 1 << 16
	axis, hash := largest(sizes), hashOf(sets)
	if sizes[axis] < worthSharing {
		return hash
	}
	return mix(mix(0, sets[axis]), uint32(mr.Bucket(hash, int(sizes[axis]/membersPerPartition+1))))
}

// A merger holds a partition's distinct boxes.
type merger struct {
	seen  rowTable
	boxes []uint32
	// generators holds rows of a box's number and a generating tuple, when those are listed.
	generators rowSorter
	out        batch
}

func (p *assembly) merge(t *mr.Task, in mr.In[parcel], out *mr.Out[batch]) error {
	m, arity, width := mr.Scratch[merger](t), p.arity(), boxWidth(p.arity())
	m.seen.Reset()
	m.boxes = m.boxes[:0]
	m.generators.start(1+arity, append([]uint{32}, p.idBits(firstNumbers(arity))...))
	for block := range in.Records() {
		for i, number := range m.seen.addRows(block.words, 3*arity, arity) {
			row, at := block.words[i*3*arity:][:3*arity], int(number)*width
			if p.listed {
				m.generators.words = append(append(m.generators.words, number), row[2*arity:]...)
			}
			if at == len(m.boxes) {
				m.boxes = append(append(m.boxes, row...), 1, 0)
				continue
			}
			b := box(m.boxes[at:][:width])
			*b.generators()++
			if t.CountGroup(int(*b.generators())); slices.Compare(row[2*arity:], b.least()) < 0 {
				copy(b.least(), row[2*arity:])
			}
		}
	}
	if p.density != nil {
		p.density.measure(t, m.boxes)
	}
	p.send(m, out)
	return nil
}

// send passes on the boxes that were dense enough.
func (p *assembly) send(m *merger, out *mr.Out[batch]) {
	flush := func() {
		if m.out.rows > 0 {
			out.Emit(m.out)
		}
		m.out = batch{0, m.out.words[:0], m.out.generating[:0]}
	}
	m.generators.sort()
	generators := m.generators.items
	for row := range slices.Chunk(m.boxes, boxWidth(p.arity())) {
		b := box(row)
		kept := p.density == nil || *b.covered() > 0
		if kept {
			m.out.rows, m.out.words = m.out.rows+1, append(m.out.words, b...)
		}
		if p.listed {
			for _, item := range generators[:*b.generators()] {
				if kept {
					m.out.generating = append(m.out.generating, m.generators.row(item)[1:]...)
				}
			}
			generators = generators[*b.generators():]
		}
		if len(m.out.words)+len(m.out.generating) >= 2*parcelWords {
			flush()
		}
	}
	flush()
}
