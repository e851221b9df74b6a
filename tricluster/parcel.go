package tricluster

import (
	"sync"
	"unsafe"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
)

const (
	// outboxWords is what a task buffers for all the partitions that it sends to.
	outboxWords = 1 << 20
	trayWords   = 8 << 10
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
	out   *mr.Out[parcel]
	from  int
	trays []tray
	limit int
}

// A tray holds the rows for one partition, at the start of its words.
type tray struct {
	words        []uint32
	filled, rows int
}

// outboxes holds those that are closed, whose trays are still in a cache for the next stage.
var outboxes = sync.Pool{New: func() any { return new(outbox) }}

// openOutbox returns an outbox, which must be closed before the partition ends.
func openOutbox(t *mr.Task, out *mr.Out[parcel], partitions int) *outbox {
	o := outboxes.Get().(*outbox)
	o.out, o.from, o.trays = out, t.Partition(), codec.Resized(o.trays, partitions)
	o.limit = min(max(outboxWords/partitions, 256), trayWords)
	for i, t := range o.trays {
		o.trays[i].words = t.words[:min(cap(t.words), o.limit)] // Where parcels end must not depend on an earlier use.
	}
	return o
}

// add returns a new row, to be filled before the next call. Hot loops spell it out, since it is too long to be inlined.
func (o *outbox) add(to, width int) []uint32 {
	t := &o.trays[to]
	if t.lacks(width) {
		o.makeRoom(to, width)
	}
	return t.add(width)
}

func (t *tray) lacks(width int) bool { return t.filled+width > len(t.words) }

func (t *tray) add(width int) []uint32 {
	t.rows++
	t.filled += width
	return t.words[t.filled-width : t.filled]
}

// makeRoom starts trays small, for small input, and lets none stay large after a long row.
func (o *outbox) makeRoom(to, width int) {
	t := &o.trays[to]
	if t.filled+width > o.limit {
		o.send(to)
	}
	if need := t.filled + width; t.lacks(width) {
		words := make([]uint32, max(need, min(64*need, o.limit)))
		copy(words, t.words[:t.filled])
		t.words = words
	}
}

func (o *outbox) send(to int) {
	t := &o.trays[to]
	if t.rows > 0 {
		o.out.Emit(parcel{o.from, to, t.rows, t.words[:t.filled]})
	}
	if t.rows, t.filled = 0, 0; len(t.words) > o.limit {
		t.words = nil
	}
}

func (o *outbox) close() {
	for to := range o.trays {
		o.send(to)
	}
	o.out = nil
	outboxes.Put(o)
}

// A dealer sends some columns of each tuple, and then its number, to one of n partitions from the first.
type dealer struct {
	columns  []int
	hash     []term
	first, n int
}

// deal sends a partition's tuples out once for each dealer.
func (s *shape) deal(tuples mr.Flow[parcel], partitions int, dealers ...dealer) mr.Flow[parcel] {
	return deliver(mr.MapPartitions(tuples, func(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
		box, hashes, number := openOutbox(t, out, partitions), mr.Scratch[[]uint64](t), uint32(t.Partition())<<s.placeBits
		for p := range in.Records() {
			if p.rows == 0 {
				continue
			}
			rows := rowList{len(p.words) / p.rows, p.words}
			for _, d := range dealers {
				*hashes = rows.sums(*hashes, d.hash)
				d.deal(box, rows, *hashes, number)
			}
			number += uint32(p.rows)
		}
		box.close()
		return nil
	}), partitions)
}

func (d *dealer) deal(o *outbox, rows rowList, hashes []uint64, number uint32) {
	trays, columns, words := o.trays[d.first:][:d.n], d.columns, rows.words
	for i, hash := range hashes {
		to := hashing.Bucket(hash, len(trays))
		t := &trays[to]
		if t.lacks(len(columns) + 1) {
			o.makeRoom(d.first+to, len(columns)+1)
		}
		row, at := t.add(len(columns)+1), i*rows.width
		row[len(columns)] = number + uint32(i)
		for j, column := range columns {
			row[j] = words[at+column]
		}
	}
}

func asKey(ids []uint32) string { return view.String(codec.Bytes(ids)) }

// one returns a slice of one id.
func one(id *uint32) []uint32 { return unsafe.Slice(id, 1) }
