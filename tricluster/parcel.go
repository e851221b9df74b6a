package tricluster

import (
	"unsafe"

	"github.com/quarry/quarry/internal/codec"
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

// openOutbox returns the step's outbox, which must be flushed before the partition ends.
func openOutbox(t *mr.Task, out *mr.Out[parcel], partitions int) *outbox {
	o := mr.Scratch[outbox](t)
	o.out, o.from, o.trays = out, t.Partition(), codec.Resized(o.trays, partitions)
	o.limit = min(max(outboxWords/partitions, 256), parcelWords)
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
		words := make([]uint32, max(need, min(16*need, o.limit)))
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

func (o *outbox) flush() {
	for to := range o.trays {
		o.send(to)
	}
}

// deal adds, for each hash, the given columns of a row, to one of n partitions from the first.
func (o *outbox) deal(rows rowList, columns []int, hashes []uint64, first, n int) {
	trays, width, words := o.trays[first:][:n], len(columns), rows.words
	for _, hash := range hashes {
		to := mr.Bucket(hash, n)
		t := &trays[to]
		if t.lacks(width) {
			o.makeRoom(first+to, width)
		}
		row := t.add(width)[:len(columns)]
		for i, column := range columns {
			row[i] = words[column]
		}
		words = words[rows.width:]
	}
}

// dealing holds the rows that a step is about to deal.
type dealing struct {
	rows   rowList
	hashes []uint64
}

// start returns the words of n new rows.
func (d *dealing) start(n, width int) []uint32 {
	d.rows = rowList{width, codec.Resized(d.rows.words[:0], n*width)}
	return d.rows.words
}

// number sets the rows to the given ones, each followed by its number.
func (d *dealing) number(rows rowList, first uint32) {
	n, width := rows.len(), rows.width+1
	words := d.start(n, width)
	for column := range rows.width {
		for i := range n {
			words[i*width+column] = rows.words[i*rows.width+column]
		}
	}
	for i := range n {
		words[i*width+rows.width] = first + uint32(i)
	}
}

func (d *dealing) hash(columns []int) []uint64 {
	d.hashes = d.rows.hashes(d.hashes, columns)
	return d.hashes
}

func asKey(ids []uint32) string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(ids))), 4*len(ids))
}

// one returns a slice of one id.
func one(id *uint32) []uint32 { return unsafe.Slice(id, 1) }
