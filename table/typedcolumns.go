package table

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
)

// A typedSample gathers the first cells of a format that tells numbers from strings.
type typedSample struct {
	columns []InputColumn
	tallies []tally
	// numbers and strings mark the columns in which each has been stored.
	numbers, strings []bool
}

// addColumns adds a column, or one for each member of a vector, and returns the first one's index.
func (s *typedSample) addColumns(name string, members int) (first int, err error) {
	if first = len(s.columns); first+max(members, 1) > scan.MaxColumns {
		return 0, fmt.Errorf("there are more than the limit of %s", counted(scan.MaxColumns, "column"))
	}
	if members == 0 {
		s.columns = append(s.columns, InputColumn{Name: name})
	}
	for i := range members {
		s.columns = append(s.columns, InputColumn{Name: name + "_" + strconv.Itoa(i+1), list: name})
	}
	added := len(s.columns) - first
	s.tallies = append(s.tallies, make([]tally, added)...)
	s.numbers, s.strings = append(s.numbers, make([]bool, added)...), append(s.strings, make([]bool, added)...)
	return first, nil
}

func (s *typedSample) add(column int, cell []byte, isNumber bool) {
	c, t := &s.columns[column], &s.tallies[column]
	t.add(cell)
	if isNumber {
		s.numbers[column] = true
	} else if !number.IsMissing(cell) {
		s.strings[column] = true
	}
	if len(c.Sample) < numericSample || !s.numbers[column] || !t.numeric() {
		c.Sample = append(c.Sample, string(cell))
	}
}

// decide types the columns. Whole numbers that were stored as strings, beside columns of
// true numbers, are ids. Otherwise strings are typed as the cells of delimited text are.
func (s *typedSample) decide(decimal string) []InputColumn {
	typeColumns(s.columns, s.tallies, decimal)
	hasNumbers := slices.Contains(s.numbers, true)
	for i := range s.columns {
		switch c := &s.columns[i]; {
		case !s.strings[i]:
			c.style, c.unreadable, c.Numeric, c.kind = number.Style{}, nil, s.numbers[i], Text
			if c.Numeric && s.tallies[i].ids == 0 {
				c.kind = Numeral
			}
		case !s.numbers[i]:
			c.Numeric, c.kind = c.Numeric && (!hasNumbers || s.tallies[i].fractions > 0), Text
		default:
			c.kind = Text
		}
	}
	return s.columns
}

// listLengths follows the lists of one column in the first rows.
type listLengths struct{ lists, least, most int }

func (l *listLengths) add(length int) {
	if l.lists++; l.lists == 1 {
		l.least = length
	}
	l.least, l.most = min(l.least, length), max(l.most, length)
}

// vectorLength returns the length that all lists of numbers have, or notes that there is none.
func (l *listLengths) vectorLength(in *Input, name string) int {
	if l.least == l.most {
		return l.most
	}
	in.notes = append(in.notes, fmt.Sprintf("the lists in column %s have from %d to %d numbers, so they are text and not vectors", excerpt(name), l.least, l.most))
	return 0
}

func errVectorLength(got, want int) error {
	return fmt.Errorf("the list has %s, but those of the first rows have %d", counted(int64(got), "member"), want)
}
