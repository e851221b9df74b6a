package mr

import (
	"errors"
	"iter"

	"github.com/quarry/quarry/internal/codec"
)

// Rows is a batch of rows that lie end to end. It suits records whose width is known only at
// run time, such as the tuples of a relation, which then move as fast as a fixed struct.
// R is the type of one row: a named slice, whose methods can give its parts.
type Rows[R ~[]E, E any] struct {
	// From is the partition that wrote the rows.
	From   int
	Len    int
	Values []E
}

// Records implements [Batch].
func (r *Rows[R, E]) Records() int { return r.Len }

// All yields the rows, if all have one width.
func (r Rows[R, E]) All() iter.Seq[R] {
	return func(yield func(R) bool) {
		width := len(r.Values) / max(r.Len, 1)
		for i := range r.Len {
			if !yield(r.Values[i*width:][:width]) {
				return
			}
		}
	}
}

// ShuffleRows is [Shuffle] for [Rows] of pointer-free values. A row is never cut between batches.
func ShuffleRows[T any, R ~[]E, E any](
	in Flow[T], n int, f func(t *Task, in In[T], out *RowShuffler[R, E]) error,
) Flow[Rows[R, E]] {
	if c, err := codec.For[E](); err != nil || !c.Flat {
		return Fail[Rows[R, E]](errors.New("ShuffleRows needs values without strings, slices or pointers"))
	}
	return Shuffle(in, n, func(t *Task, in In[T], batches *Shuffler[Rows[R, E]]) error {
		out := &RowShuffler[R, E]{newPartitionBuffers(n, func(to, rows int, values []E) {
			batches.Emit(to, Rows[R, E]{t.partition, rows, values})
		})}
		defer out.rows.release()
		if err := f(t, in, out); err != nil {
			return err
		}
		out.rows.flush()
		return nil
	})
}

// A RowShuffler takes the rows of [ShuffleRows], each with the partition that it goes to.
type RowShuffler[R ~[]E, E any] struct{ rows partitionBuffers[E] }

// NewRow sends a row of the given width to a partition. Fill it before the next call.
func (s *RowShuffler[R, E]) NewRow(to, width int) R {
	buffer := &s.rows.buffers[to]
	if buffer.lacks(width) {
		s.rows.makeRoom(to, width)
	}
	return buffer.add(width)
}

// EmitBlock sends row i of some rows of one width to partition to[i]. It is the form for hot loops.
func (s *RowShuffler[R, E]) EmitBlock(to []int, rows []E) {
	buffers, width := s.rows.buffers, len(rows)/max(len(to), 1)
	for i, partition := range to {
		buffer := &buffers[partition]
		if buffer.lacks(width) {
			s.rows.makeRoom(partition, width)
		}
		copy(buffer.add(width), rows[i*width:])
	}
}

// NewRows sends a row of the given width to each partition to[i], and yields i and that row to
// be filled. It is the form for hot loops that make their rows in place.
func (s *RowShuffler[R, E]) NewRows(to []int, width int) iter.Seq2[int, R] {
	return func(yield func(int, R) bool) {
		buffers := s.rows.buffers
		for i, partition := range to {
			buffer := &buffers[partition]
			if buffer.lacks(width) {
				s.rows.makeRoom(partition, width)
			}
			if !yield(i, buffer.add(width)) {
				return
			}
		}
	}
}
