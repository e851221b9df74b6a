package table

import (
	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// batchValues is about how many values make one batch.
var batchValues = threshold.Size{Normal: 8 << 10, Tiny: 16}

// A Row takes the cells of one row of a result, in the order of its fields.
type Row struct {
	batch  Batch
	cell   int
	values int
	// limit is the number of values that fill a batch.
	limit int
}

// Tabulate makes a row of each record.
func Tabulate[T any](in mr.Flow[T], fill func(t *mr.Task, record T, row *Row)) mr.Flow[Batch] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[T], out *mr.Out[Batch]) error {
		row := mr.Scratch[Row](t)
		row.reset()
		for record := range in.Borrowed() {
			fill(t, record, row)
			if row.end() {
				out.Emit(row.batch)
				row.reset()
			}
		}
		if row.batch.Len > 0 {
			out.Emit(row.batch)
		}
		return nil
	})
}

// NewResult returns a result of n rows that the driver holds, such as a model's.
func NewResult(session *mr.Session, fields []Field, n int, fill func(i int, row *Row)) Result {
	var batches []Batch
	row := new(Row)
	row.reset()
	copier, _ := codec.For[Batch]() // A batch can always be encoded.
	for i := range n {
		fill(i, row)
		if row.end() || i == n-1 {
			batches = append(batches, codec.Clone(copier, row.batch)...)
			row.reset()
		}
	}
	return Result{fields, mr.FromSlice(session, batches).Dataset}
}

func (r *Row) next() *Column {
	if r.cell == len(r.batch.Columns) {
		r.batch.Columns = append(r.batch.Columns, Column{})
	}
	r.cell++
	r.values++
	return &r.batch.Columns[r.cell-1]
}

// end finishes a row and reports whether the batch is full.
func (r *Row) end() bool {
	r.batch.Len++
	r.cell = 0
	return r.values >= r.limit
}

func (r *Row) reset() {
	r.batch.reset()
	r.cell, r.values = 0, 0
	r.limit = batchValues.Get()
}

// Int adds a whole number.
func (r *Row) Int(n int64) *Row {
	c := r.next()
	c.Ints = append(c.Ints, n)
	return r
}

// Float adds one cell for each value.
func (r *Row) Float(values ...float64) *Row {
	for _, x := range values {
		c := r.next()
		c.Floats = append(c.Floats, x)
	}
	return r
}

// Text adds an id, a label or other text.
func (r *Row) Text(s string) *Row {
	c := r.next()
	c.Text = append(c.Text, s)
	return r
}

// List adds a list in one cell.
func (r *Row) List(members []string) *Row {
	c := r.next()
	c.Text = append(c.Text, members...)
	c.Ends = append(c.Ends, uint32(len(c.Text)))
	r.values += len(members)
	return r
}

// Missing adds an empty cell to a column of the given kind.
func (r *Row) Missing(kind Kind) *Row {
	switch kind {
	case Text, Bool, Time:
		r.Text("")
	case Int:
		r.Int(0)
	case Float:
		r.Float(0)
	case TextList:
		r.List(nil)
	case Numeral:
		c := r.next()
		c.Text = append(c.Text, "")
		c.Floats = append(c.Floats, 0)
	}
	c := &r.batch.Columns[r.cell-1]
	c.Missing = append(append(c.Missing, make([]bool, r.batch.Len-len(c.Missing))...), true)
	return r
}
