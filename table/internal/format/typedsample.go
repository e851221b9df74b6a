package format

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/message"
)

// A TypedSample gathers the first cells of a format that tells numbers from strings.
type TypedSample struct {
	columns []InputColumn
	stats   []ColumnStats
	// numbers and strings mark the columns in which each has been stored.
	numbers, strings []bool
}

// AddColumns adds a column, or one for each member of a vector, and returns the first one's index.
func (s *TypedSample) AddColumns(name string, members int) (first int, err error) {
	first = len(s.columns)
	if first+max(members, 1) > scan.MaxColumns {
		return 0, fmt.Errorf("there are more than the limit of %s", message.Counted(scan.MaxColumns, "column"))
	}
	if members == 0 {
		s.columns = append(s.columns, InputColumn{Name: name})
	}
	for i := range members {
		s.columns = append(s.columns, InputColumn{Name: name + "_" + strconv.Itoa(i+1), List: name})
	}
	added := len(s.columns) - first
	s.stats = append(s.stats, make([]ColumnStats, added)...)
	s.numbers = append(s.numbers, make([]bool, added)...)
	s.strings = append(s.strings, make([]bool, added)...)
	return first, nil
}

// MarkNumeric records that a column stores numbers, whatever its first rows hold, and makes room for so many.
func (s *TypedSample) MarkNumeric(column, rows int) {
	s.numbers[column] = true
	s.columns[column].Sample = slices.Grow(s.columns[column].Sample, rows)
}

// Add takes a cell, and whether it was stored as a number.
func (s *TypedSample) Add(column int, cell []byte, isNumber bool) {
	c := &s.columns[column]
	t := &s.stats[column]
	if isNumber && len(c.Sample) >= NumericSample && t.OnlyNumbers() && t.Settled() && s.numbers[column] && bytes.IndexByte(cell, '.') >= 0 {
		t.AddSettled(1)
		return
	}
	t.Add(cell)
	if isNumber {
		s.numbers[column] = true
	} else if !number.IsMissing(cell) {
		s.strings[column] = true
	}
	if len(c.Sample) < NumericSample || !s.numbers[column] || !t.OnlyNumbers() {
		c.Sample = append(c.Sample, string(cell))
	}
}

// Decide types the columns. Whole numbers that were stored as strings, beside columns of
// true numbers, are ids. Otherwise strings are typed as the cells of delimited text are.
func (s *TypedSample) Decide() []InputColumn {
	InferTypes(s.columns, s.stats)
	hasNumbers := slices.Contains(s.numbers, true)
	for i := range s.columns {
		s.columns[i].Typed = true
		switch c := &s.columns[i]; {
		case !s.strings[i]:
			c.Numeric, c.Numbers = s.numbers[i], s.numbers[i]
			c.Kind = Text
			if c.Numeric && s.stats[i].Exact() {
				c.Kind = Numeral
			}
		case !s.numbers[i]:
			c.Numeric = c.Numeric && (!hasNumbers || s.stats[i].Fractions > 0)
			c.Kind = Text
		default:
			c.Kind = Text
		}
	}
	return s.columns
}

// ListLengths follows the lists of one column in the first rows.
type ListLengths struct{ lists, least, most int }

// Count returns the number of lists that were added.
func (l *ListLengths) Count() int { return l.lists }

// Add takes the length of one list.
func (l *ListLengths) Add(length int) {
	l.lists++
	if l.lists == 1 {
		l.least = length
	}
	l.least = min(l.least, length)
	l.most = max(l.most, length)
}

// VectorLength returns the length that all lists of numbers have, or notes that there is none.
func (l *ListLengths) VectorLength(in *Input, name string) int {
	if in.Options.Tuples {
		return 0
	}
	if l.least == l.most {
		return l.most
	}
	in.Notes = append(in.Notes, fmt.Sprintf("the lists in column %s have from %d to %d numbers, so they are text and not vectors", message.Excerpt(name), l.least, l.most))
	return 0
}

// VectorLengthError is the cause for a list that does not have the length of its vector.
func VectorLengthError(got, want int) error {
	return fmt.Errorf("the list has %s, but those of the first rows have %d", message.Counted(int64(got), "member"), want)
}
