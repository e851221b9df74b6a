package relation

import (
	"iter"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/lookup"
)

// A Partitioner chooses the partitions of a batch of rows by hash. Its results last until its next call.
type Partitioner struct {
	hashes []uint64
	to     []int
}

// ByKey returns first + hash(row[key]) mod n for each row.
func (p *Partitioner) ByKey(rows rowlist.List, key []int, first, n int) []int {
	return p.ByHash(p.Hash(rows, key), first, n)
}

// Hash returns hash(row[key]) for each row.
func (p *Partitioner) Hash(rows rowlist.List, key []int) []uint64 {
	p.hashes = rows.Sums(p.hashes, rowlist.HashTerms(key))
	return p.hashes
}

// byColumns is ByKey for whole rows that are held column by column.
func (p *Partitioner) byColumns(columns [][]uint32, rows, n int) []int {
	hashes := codec.Resized(p.hashes, rows)
	clear(hashes)
	for _, ids := range columns {
		for i, id := range ids[:len(hashes)] {
			hashes[i] = lookup.Mix(hashes[i], id)
		}
	}
	p.hashes = hashes
	return p.ByHash(hashes, 0, n)
}

// ByHash returns first + hash mod n for each hash.
func (p *Partitioner) ByHash(hashes []uint64, first, n int) []int {
	to := codec.Resized(p.to, len(hashes))
	for i, hash := range hashes {
		to[i] = first + hashing.Bucket(hash, n)
	}
	p.to = to
	return to
}

// A Batch is some tuples, with consecutive numbers, in the hands of a mapper.
type Batch struct {
	rows        rowlist.List
	firstNumber uint32
	shape       *Shape
	partitioner *Partitioner
}

// Batches yields the tuples of the task's partition, or any rows that stand one for one for them.
func Batches[R ~[]uint32](t *mr.Task, s *Shape, in mr.In[mr.Rows[R, uint32]]) iter.Seq[*Batch] {
	return func(yield func(*Batch) bool) {
		b := Batch{firstNumber: uint32(t.Partition()) << s.PlaceBits, shape: s, partitioner: mr.Scratch[Partitioner](t)}
		for rows := range in.Records() {
			b.rows = rowlist.Of(len(rows.Values)/rows.Len, rows.Values)
			if !yield(&b) {
				return
			}
			b.firstNumber += uint32(rows.Len)
		}
	}
}

// HashMod returns hash(tuple[column]) mod n for each tuple.
func (b *Batch) HashMod(column, n int) []int { return b.partitioner.ByKey(b.rows, []int{column}, 0, n) }

// PartitionsByKey returns, for each tuple, the one of an axis's partitions that tuple[key] hashes to.
func (b *Batch) PartitionsByKey(axis int, key []int) []int {
	return b.partitioner.ByKey(b.rows, key, axis*b.shape.Partitions, b.shape.Partitions)
}

// Emit sends, for tuple i of a batch, a row to partition to[i]: some of its columns, and then its number.
func Emit[R ~[]uint32](out *mr.RowShuffler[R, uint32], to []int, tuples *Batch, columns []int) {
	values, width, first := tuples.rows.Values, tuples.rows.Width, tuples.firstNumber
	for i, row := range out.NewRows(to, len(columns)+1) {
		row[len(columns)] = first + uint32(i)
		at := i * width
		for j, column := range columns {
			row[j] = values[at+column]
		}
	}
}
