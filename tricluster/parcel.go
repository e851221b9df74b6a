package tricluster

import (
	"unsafe"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/mr"
)

const (
	// outboxWords is what a task buffers for all the partitions that it sends to.
	outboxWords = 256 << 10
	parcelWords = 16 << 10
	// stays is the address of a parcel that is not for a shuffle.
	stays = -1
)

// A parcel is rows of ids on their way to one partition. Rows lie end to end, so tuples of
// any length move as fast as fixed records. Each job says what its rows hold.
type parcel struct {
	from, to int
	rows     int
	words    []uint32
}

// Records implements mr.Batch.
func (p *parcel) Records() int { return p.rows }

// deliver moves parcels to their partitions.
func deliver(in mr.Flow[parcel], partitions int) mr.Flow[parcel] {
	return mr.Partition(in, partitions, func(p *parcel) int { return p.to })
}

// An outbox gathers rows into parcels.
type outbox struct {
	out     *mr.Out[parcel]
	parcels []parcel
	limit   int
}

// openOutbox returns the step's outbox, which must be flushed before the partition ends.
func openOutbox(t *mr.Task, out *mr.Out[parcel], partitions int) *outbox {
	o := mr.Scratch[outbox](t)
	o.out, o.parcels, o.limit = out, codec.Resized(o.parcels, partitions), min(max(outboxWords/partitions, 256), parcelWords)
	for to := range o.parcels {
		o.parcels[to].from, o.parcels[to].to = t.Partition(), to
	}
	return o
}

// add returns a new row, to be filled before the next call.
func (o *outbox) add(to, width int) []uint32 {
	p := &o.parcels[to]
	if len(p.words)+width > cap(p.words) {
		o.makeRoom(p, width)
	}
	p.rows++
	p.words = p.words[:len(p.words)+width]
	return p.words[len(p.words)-width:]
}

// makeRoom starts buffers small, for small input, and lets none stay large after a long row.
func (o *outbox) makeRoom(p *parcel, width int) {
	if len(p.words)+width > o.limit {
		o.send(p)
	}
	if need := len(p.words) + width; need > cap(p.words) {
		p.words = append(make([]uint32, 0, max(need, min(8*need, o.limit))), p.words...)
	}
}

func (o *outbox) send(p *parcel) {
	if p.rows > 0 {
		o.out.Emit(*p)
	}
	if p.rows, p.words = 0, p.words[:0]; cap(p.words) > o.limit {
		p.words = nil
	}
}

func (o *outbox) flush() {
	for to := range o.parcels {
		o.send(&o.parcels[to])
	}
}

// A rowTable numbers distinct runs of ids in order of arrival. It compares them in full.
type rowTable struct {
	intern.Table
	keys    []string
	numbers []uint32
}

// addRows returns the number of each row's first keyWidth words.
func (t *rowTable) addRows(words []uint32, width, keyWidth int) []uint32 {
	t.keys = codec.Resized(t.keys, len(words)/width)
	for i := range t.keys {
		t.keys[i] = asKey(words[i*width:][:keyWidth])
	}
	return t.addKeys()
}

// addKeys returns the number of each of t.keys.
func (t *rowTable) addKeys() []uint32 {
	t.numbers = codec.Resized(t.numbers, len(t.keys))
	t.Add(t.numbers, t.keys)
	return t.numbers
}

func asKey(ids []uint32) string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(ids))), 4*len(ids))
}

// one returns a slice of one id.
func one(id *uint32) []uint32 { return unsafe.Slice(id, 1) }
