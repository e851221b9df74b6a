package table

import (
	"fmt"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

// Head returns the first n rows of a result, and stops each partition once it has given
// that many. With 0 nothing is computed; a negative n means all rows.
func (r Result) Head(n int) Result {
	switch {
	case n == 0:
		r.Batches = mr.FromSlice[Batch](r.Batches.Session(), nil).Dataset
	case n > 0:
		r.Batches = headJob.Apply(r.Batches, n)
	}
	return r
}

var headJob = mr.Define("head", func(n int, batches mr.Flow[Batch]) mr.Flow[Batch] {
	return partitionHeads(n, mr.Spread(partitionHeads(n, batches), 1))
})

func partitionHeads(n int, batches mr.Flow[Batch]) mr.Flow[Batch] {
	return mr.MapPartitions(batches, func(_ *mr.Task, in mr.In[Batch], out *mr.Out[Batch]) error {
		left := n
		for batch := range in.Records() {
			if batch.Len >= left {
				var head Batch
				head.appendRows(&batch, 0, left)
				out.Emit(head)
				break
			}
			out.Emit(batch)
			left -= batch.Len
		}
		return nil
	})
}

// appendRows copies the rows of another batch from start up to end.
func (b *Batch) appendRows(from *Batch, start, end int) {
	if start == end {
		return
	}
	if b.Columns == nil {
		b.Columns = make([]Column, len(from.Columns))
	}
	for i := range b.Columns {
		to, c := &b.Columns[i], &from.Columns[i]
		if start < len(c.Missing) {
			to.Missing = append(to.Missing, make([]bool, b.Len-len(to.Missing))...)
			to.Missing = append(to.Missing, c.Missing[start:min(end, len(c.Missing))]...)
		}
		to.Ints = appendRange(to.Ints, c.Ints, start, end)
		to.Floats = appendRange(to.Floats, c.Floats, start, end)
		if len(c.Ends) == 0 {
			to.Text = appendRange(to.Text, c.Text, start, end)
			continue
		}
		first, _ := format.Span(c.Ends, start)
		for _, last := range c.Ends[start:end] {
			to.Ends = append(to.Ends, uint32(len(to.Text))+last-first)
		}
		to.Text = append(to.Text, c.Text[first:c.Ends[end-1]]...)
	}
	b.Len += end - start
}

// appendRange appends part of a column's values, if it has any of that type.
func appendRange[T any](to, from []T, start, end int) []T {
	if len(from) == 0 {
		return to
	}
	return append(to, from[start:end]...)
}

// reset empties the batch and keeps its memory.
func (b *Batch) reset() {
	for i, c := range b.Columns {
		b.Columns[i] = Column{c.Ints[:0], c.Floats[:0], c.Text[:0], c.Ends[:0], c.Missing[:0]}
	}
	b.Len = 0
}

// check reports a batch that was not filled as its fields say.
func (b *Batch) check(fields []Field) error {
	if len(b.Columns) != len(fields) && (b.Len > 0 || len(b.Columns) > 0) {
		return fmt.Errorf("the result has %d fields, but its rows have %d cells", len(fields), len(b.Columns))
	}
	for i, c := range b.Columns {
		cells := [...]int{Text: len(c.Text), Bool: len(c.Text), Time: len(c.Text), Int: len(c.Ints), Float: len(c.Floats), TextList: len(c.Ends), Numeral: min(len(c.Text), len(c.Floats))}[fields[i].Kind]
		if cells != b.Len {
			return fmt.Errorf("the result's column %s has %d cells of its kind in a batch of %d rows", fields[i].Name, cells, b.Len)
		}
	}
	return nil
}
