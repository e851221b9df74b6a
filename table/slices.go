package table

import (
	"fmt"
	"math"

	"github.com/quarry/quarry/mr"
)

// sliceBlockValues is about how many values of the caller's slices make one block.
const sliceBlockValues = 16 << 10

// Slices is a table that the caller holds. Either part may be empty.
type Slices struct {
	// Numbers and Text hold one slice for each row.
	Numbers [][]float64
	Text    [][]string
	// NumberNames and TextNames name the columns. The default is c1, c2 and so on.
	NumberNames, TextNames []string
}

// FromRows is [FromSlices] for a table of numbers without names.
func FromRows(session *mr.Session, rows [][]float64) (Data, error) {
	return FromSlices(session, Slices{Numbers: rows})
}

// FromSlices returns a copy of a table as Data. Every row is kept: a NaN or an empty
// cell is a missing value; see [Data.Complete]. An infinity is an error.
func FromSlices(session *mr.Session, s Slices) (Data, error) {
	numbers, err := columnNames(s.Numbers, s.NumberNames, 0)
	if err != nil {
		return Data{}, err
	}
	text, err := columnNames(s.Text, s.TextNames, len(numbers))
	if err != nil {
		return Data{}, err
	}
	rows := max(len(s.Numbers), len(s.Text))
	if len(numbers) > 0 && len(text) > 0 && len(s.Numbers) != len(s.Text) {
		return Data{}, fmt.Errorf("there are %d rows of numbers and %d of text", len(s.Numbers), len(s.Text))
	}
	data := Data{Numbers: numbers, Width: len(numbers), Text: text}
	var blocks []Block
	step := max(16, sliceBlockValues/max(1, len(numbers)+len(text)))
	for start := 0; start < rows; start += step {
		block, err := s.block(&data, start, min(start+step, rows))
		if err != nil {
			return Data{}, err
		}
		blocks = append(blocks, block)
	}
	data.Blocks = mr.FromSlice(session, blocks).Dataset
	return data, nil
}

func columnNames[T any](rows [][]T, names []string, before int) ([]string, error) {
	if names == nil && len(rows) > 0 {
		for i := range rows[0] {
			names = append(names, fmt.Sprint("c", before+i+1))
		}
	}
	for i, row := range rows {
		if len(row) != len(names) {
			return nil, fmt.Errorf("row %d has %d values, not %d", i+1, len(row), len(names))
		}
	}
	return names, nil
}

// block copies some rows, and notes in data if one has a missing value.
func (s Slices) block(data *Data, start, end int) (Block, error) {
	b := Block{Len: end - start, First: int64(start) + 1, Numbers: make([]float64, 0, (end-start)*data.Width), Text: make([][]string, len(data.Text))}
	for i := start; i < end; i++ {
		missing := false
		for j := range data.Width {
			if math.IsInf(s.Numbers[i][j], 0) {
				return b, fmt.Errorf("row %d, column %s: the value is infinite", i+1, data.Numbers[j])
			}
			missing = missing || math.IsNaN(s.Numbers[i][j])
		}
		for j := range data.Text {
			missing = missing || s.Text[i][j] == ""
		}
		data.mayBeIncomplete = data.mayBeIncomplete || missing
		if data.Width > 0 {
			b.Numbers = append(b.Numbers, s.Numbers[i]...)
		}
		for j := range data.Text {
			b.Text[j] = append(b.Text[j], s.Text[i][j])
		}
	}
	return b, nil
}
