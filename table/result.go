package table

import (
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

// A Kind is the type of a result's column.
type Kind uint8

// The kinds of column, with the fields of [Column] that hold their values.
const (
	Text     Kind = iota // Text
	Int                  // Ints
	Float                // Floats
	TextList             // Text and Ends
	// A Numeral is a cell of a numeric input column. Text is the cell as it was written, for
	// delimited text and the terminal. Floats is its value, or NaN, for the typed formats.
	Numeral
	Bool // Text, which is true or false
	Time // Text, in RFC 3339
)

// A Field is the name and type of a result's column.
type Field struct {
	Name string
	Kind Kind
}

// A Result is a table to be shown or written. Its rows are computed as they are written.
type Result struct {
	Fields  []Field
	Batches mr.Dataset[Batch]
}

// A Batch is some rows of a result, column by column.
type Batch struct {
	Len     int
	Columns []Column
}

// Records implements mr.Batch.
func (b *Batch) Records() int { return b.Len }

// A Column holds a batch's values for one field.
type Column struct {
	Ints   []int64
	Floats []float64
	Text   []string
	// Ends holds where each row's list ends.
	Ends []uint32
	// Missing marks the rows that have no value, whatever stands in their place. It may stop short.
	Missing []bool
}

// List returns row i of a column of lists.
func (c *Column) List(i int) []string {
	start, end := format.Span(c.Ends, i)
	return c.Text[start:end]
}

// IsMissing reports whether row i has no value.
func (c *Column) IsMissing(i int) bool { return i < len(c.Missing) && c.Missing[i] }
