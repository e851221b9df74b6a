package table

import (
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/format"
)

// Data is the part of a table that a job asked for, in blocks of rows.
type Data struct {
	Blocks mr.Dataset[Block]
	// Numbers names the numeric columns of a dense table.
	Numbers []string
	// Sparse is set when the numbers are in Block.Sparse. Its columns have no names.
	Sparse bool
	// Width is the number of numeric columns, dense or sparse.
	Width int
	// Text names the columns that are read as text.
	Text []string
	// Original describes Block.Original, if the rows were asked for as they stand.
	Original []Field
	// Schema says how the columns were read from their files, for [Input.Adopt].
	Schema column.Schema
	// Partial is set if the rows may lack values of [Request.Optional].
	Partial bool

	// mayBeIncomplete is set unless the caller has said what is to become of rows with a missing value.
	mayBeIncomplete bool
	reading         int64
}

// Session returns the session that the data belongs to.
func (d Data) Session() *mr.Session { return d.Blocks.Session() }

// A Block is a few thousand values' worth of rows, in the table's order.
type Block struct {
	Len int
	// First is the number of the first row. Rows count from 1, through all the files, and
	// a row that is left out keeps its number. A line of plain text is a row.
	First int64
	// Gaps holds each row's number less First, or nothing if no row is left out.
	Gaps []uint32
	// Numbers holds Len rows of Data.Width values, row after row. A missing value is NaN.
	Numbers []float64
	Sparse  SparseRows
	// Text holds Len cells for each text column. A missing value is empty.
	Text [][]string
	// Original holds all of the input's columns, for a result that repeats the rows.
	Original []Column
}

// Records implements mr.Batch.
func (b *Block) Records() int { return b.Len }

// Row returns the number of the block's row i.
func (b *Block) Row(i int) int64 {
	if len(b.Gaps) > 0 {
		return b.First + int64(b.Gaps[i])
	}
	return b.First + int64(i)
}

// Extend returns the block's original columns, if it has any, followed by more.
func (b *Block) Extend(more ...Column) Batch {
	return Batch{Len: b.Len, Columns: append(b.Original[:len(b.Original):len(b.Original)], more...)}
}

// SparseRows holds the values that are not zero, row after row, by rising column.
type SparseRows struct {
	Ends    []uint32 // where each row ends in Columns and Values
	Columns []uint32
	Values  []float64
}

// Row returns the columns and the values of row i.
func (s *SparseRows) Row(i int) ([]uint32, []float64) {
	start, end := format.Span(s.Ends, i)
	return s.Columns[start:end], s.Values[start:end]
}

// AppendRow appends a copy of another's row i. One that has no rows gives an empty row.
func (s *SparseRows) AppendRow(from *SparseRows, i int) {
	if len(from.Ends) > 0 {
		columns, values := from.Row(i)
		s.Columns = append(s.Columns, columns...)
		s.Values = append(s.Values, values...)
	}
	s.Ends = append(s.Ends, uint32(len(s.Values)))
}

// Fill writes out the rows from the first on, with their zeros and without their columns from width on, until dense is full.
func (s *SparseRows) Fill(dense []float64, first, width int) {
	clear(dense)
	for i := 0; i*width < len(dense); i++ {
		columns, values := s.Row(first + i)
		for k, column := range columns {
			if int(column) < width {
				dense[i*width+int(column)] = values[k]
			}
		}
	}
}
