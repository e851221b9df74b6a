package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/table/internal/message"
)

// A ColumnMatcher matches the columns that each file declares with those of the reference file, which gives the table its own.
type ColumnMatcher struct {
	in        *Input
	Reference int
	names     []string
	// lacking holds a file that does not have a column, by the column's index in names.
	lacking map[int]int
	warned  bool
}

// NewColumnMatcher starts from the reference file and the names of its columns.
func NewColumnMatcher(in *Input, reference int, names []string) *ColumnMatcher {
	return &ColumnMatcher{in: in, Reference: reference, names: names, lacking: map[int]int{}}
}

// Match returns where each column is among a file's names, or -1.
func (m *ColumnMatcher) Match(file int, names []string) []int {
	positions := MatchNames(m.names, names)
	found := 0
	for column, position := range positions {
		if position < 0 {
			m.lacking[column] = file
		} else {
			found++
		}
	}
	if found < len(names) && !m.warned {
		files := m.in.Source.Files
		m.warned = true
		m.in.Warnf("left out the columns of %s that %s does not have", files[file].Name, files[m.Reference].Name)
	}
	return positions
}

// Check returns an error if some file lacks one of the columns.
func (m *ColumnMatcher) Check(columns []int) error {
	for _, column := range columns {
		if file, lacks := m.lacking[column]; lacks {
			files := m.in.Source.Files
			return fmt.Errorf("%s has no column %s, which %s has", files[file].Name, message.Excerpt(m.names[column]), files[m.Reference].Name)
		}
	}
	return nil
}

// MatchNames returns where each column is among another file's names, or -1. An exact match
// comes before one in another letter case, and repeated names match in their order.
func MatchNames(columns, names []string) []int {
	positions := slices.Repeat([]int{-1}, len(columns))
	taken := make([]bool, len(names))
	for _, key := range []func(string) string{strings.Clone, strings.ToLower} {
		free := map[string][]int{}
		for position, name := range names {
			if !taken[position] {
				free[key(name)] = append(free[key(name)], position)
			}
		}
		for i, column := range columns {
			if found := free[key(column)]; positions[i] < 0 && len(found) > 0 {
				positions[i] = found[0]
				taken[found[0]] = true
				free[key(column)] = found[1:]
			}
		}
	}
	return positions
}
