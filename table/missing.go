package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/quarry/quarry/table/internal/format"
)

// A ColumnCount is a number of cells in a column.
type ColumnCount struct {
	Column string `json:"column"`
	Cells  int64  `json:"cells"`
}

// ListCounts words the largest of some counts, as in "deck (688), age (177)".
func ListCounts(counts []ColumnCount) string {
	const most = 12
	counts = slices.Clone(counts)
	slices.SortStableFunc(counts, func(a, b ColumnCount) int { return int(b.Cells - a.Cells) })
	var parts []string
	for _, c := range counts[:min(len(counts), most)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", c.Column, humanize.Comma(c.Cells)))
	}
	if len(counts) > most {
		parts = append(parts, fmt.Sprintf("%d more columns", len(counts)-most))
	}
	return strings.Join(parts, ", ")
}

// reportMissing adds, column by column, what was missing in the reading that the report counts.
func (in *Input) reportMissing(r *Report) {
	count := func(c format.Counter, reading int64) int64 { return in.input.Session.Counter(c.Name(reading)) }
	k := slices.IndexFunc(in.readings, func(reading int64) bool {
		return count(format.UsedRows, reading)+count(format.MissingRows, reading)+count(format.BadRows, reading) > 0
	})
	if k < 0 || k >= len(in.requests) {
		return
	}
	cells := func(c format.Counter, columns []int) (counts []ColumnCount) {
		for _, i := range columns {
			if n := count(c.Of(i), in.readings[k]); n > 0 {
				counts = append(counts, ColumnCount{in.columns[i].Name, n})
			}
		}
		return counts
	}
	numbers, text := in.requests[k].Numbers, slices.Concat(in.requests[k].Text, in.requests[k].Labels)
	r.Incomplete = count(format.MissingRows, in.readings[k])
	r.Filled, r.Blank, r.Lost = cells(format.KeptCells, numbers), cells(format.KeptCells, text), cells(format.LostCells, slices.Concat(numbers, text))
	for _, note := range []struct {
		start  string
		counts []ColumnCount
	}{{"missing in the rows left out: ", r.Lost}, {"filled with the training mean: ", r.Filled}, {"kept as blank: ", r.Blank}} {
		if len(note.counts) > 0 {
			r.Notes = append(r.Notes, note.start+ListCounts(note.counts))
		}
	}
}
