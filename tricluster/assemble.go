package tricluster

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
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
	tally             tally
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
	defer r.setAside()()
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
	tallies, err := tallyJob.Apply(r.kept.Dataset, mr.None{}).Collect(ctx)
	for _, tally := range tallies {
		r.tally.add(tally)
		r.leaders = append(r.leaders, tally.leader)
	}
	slices.Sort(r.leaders)
	r.Count, r.MeanDensity = r.kept.Len(), r.tally.meanDensity(r.kept.Len())
	return err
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

// makeBoxes gives each tuple's box, without its counts, addressed so that equal ones meet.
func (p *assembly) makeBoxes(t *mr.Task, tuples, notices mr.In[parcel], out *mr.Out[parcel]) error {
	w := mr.Scratch[struct {
		boxes  []uint32
		hashes []uint64
		told   []setRef // by axis, and then by tuple
	}](t)
	arity, width := p.arity(), 3*p.arity()
	w.told = codec.Resized(w.told[:0], arity*p.partRows)
	clear(w.told)
	for block := range notices.Records() {
		told, base := w.told[p.axisOf(block.from)*p.partRows:], p.bases[block.from]
		for rest := block.words; len(rest) >= noticeWidth; rest = rest[noticeWidth:] {
			told[rest[0]] = setRef{base + rest[1], rest[2]}
		}
	}
	outbox, first, hash := openOutbox(t, out, p.parts), 0, hashOver(firstNumbers(arity))
	for block := range tuples.Records() {
		for words := range slices.Chunk(block.words[:block.rows*p.tupleWidth()], rowBatch*p.tupleWidth()) {
			rows := rowList{p.tupleWidth(), words}
			boxes := rowList{width, codec.Resized(w.boxes, rows.len()*width)}
			for axis := range arity {
				fillAxis(boxes.words[axis:], arity, words[axis:], rows.width, w.told[axis*p.partRows+first:][:rows.len()])
			}
			w.boxes, w.hashes = boxes.words, boxes.sums(w.hashes, hash)
			p.sendBoxes(outbox, boxes, w.hashes)
			first += rows.len()
		}
	}
	outbox.close()
	return nil
}

// A setRef is a set's id and its size. It is zero for a tuple that has had no notice, and so is alone in its set.
type setRef struct{ id, size uint32 }

// fillAxis sets one axis of some boxes, from its ids in their tuples.
//
//go:noinline
func fillAxis(boxes []uint32, arity int, ids []uint32, tupleWidth int, sets []setRef) {
	for i, set := range sets {
		id, at, alone := ids[i*tupleWidth], i*3*arity, uint32(1-nonZero(set.size))
		boxes[at], boxes[at+arity], boxes[at+2*arity] = set.id|(lone|id)&-alone, set.size|alone, id
	}
}

// sendBoxes takes the hash of each box's sets.
func (p *assembly) sendBoxes(o *outbox, boxes rowList, hashes []uint64) {
	arity, filters := p.arity(), slices.Max(p.leastSizes) > 1
	for i, hash := range hashes {
		b := boxes.at(uint32(i))
		if filters && !p.largeEnough(b[arity:]) {
			continue
		}
		if p.density != nil {
			hash = meetingHash(hash, b[:arity], b[arity:2*arity])
		}
		to := hashing.Bucket(hash, p.parts)
		t := &o.trays[to]
		if t.lacks(len(b)) {
			o.makeRoom(to, len(b))
		}
		copy(t.add(len(b)), b)
	}
}

func (p *assembly) largeEnough(sizes []uint32) bool {
	for axis, least := range p.leastSizes {
		if int(sizes[axis]) < least {
			return false
		}
	}
	return true
}

// meetingHash addresses a box by its largest set, so that those whose densities share work meet.
// It heeds the hash of all the sets where one set could draw too many boxes. Any number may share
// a small set, and have little work in common; a vast one is split among several partitions.
func meetingHash(hash uint64, sets, sizes []uint32) uint64 {
	const worthSharing, membersPerPartition = 64, 1 << 16
	axis := largest(sizes)
	if sizes[axis] < worthSharing {
		return hash
	}
	return mix(mix(0, sets[axis]), uint32(hashing.Bucket(hash, int(sizes[axis]/membersPerPartition+1))))
}
