package format

import (
	"errors"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
)

// ErrMissingValue is table.ErrMissingValue.
var ErrMissingValue = errors.New("a value is missing, and the request allows none")

// A cellAt is a cell of the current block.
type cellAt struct{ row, column int }

// missingCells holds a builder's plan and buffers for missing values.
type missingCells struct {
	// optional marks the columns of Request.Optional, and optionalCells counts their cells in a row.
	optional      []bool
	optionalCells int
	// needsValue is set if a row that has none of those cells is left out.
	needsValue bool
	// markerValues holds, for each slot of Block.Numbers, the numbers that mean "missing". It is nil if none do.
	markerValues [][]float64

	found  []cellAt
	perRow []int
	// kept and lost count the block's missing cells by column.
	kept, lost map[int]int
}

func (m *missingCells) plan(r *Reading) {
	m.optional = make([]bool, len(r.Names))
	for _, i := range r.Optional {
		m.optional[i] = true
	}
	for _, i := range r.Columns() {
		if m.optional[i] {
			m.optionalCells++
		}
	}
	for slot, i := range r.Numbers {
		m.needsValue = m.needsValue || m.optional[i] && !r.Partial
		if values := r.Styles[i].MarkerValues(); values != nil {
			m.markerValues = codec.Extended(m.markerValues, len(r.Numbers))
			m.markerValues[slot] = values
		}
	}
	m.kept, m.lost = map[int]int{}, map[int]int{}
}

// normalise empties the cells that are markers, and gives the others their column's spelling.
func (b *Builder) normalise() {
	for slot, cells := range b.Block.Text {
		i := b.TextColumns[slot]
		notation := &b.Styles[i]
		if !b.NoPoints || !notation.Spelling.Whole {
			notation.Spelling.Respell(cells)
		}
		switch {
		case len(notation.Markers) > 0:
			for row, cell := range cells {
				if notation.IsMissing(cell) {
					cells[row] = ""
				}
			}
		case slot >= len(b.Text) && !notation.Literal:
			b.emptyUsualMarkers(cells, i)
		}
	}
	for slot, values := range b.missing.markerValues {
		for at := slot; at < len(b.Block.Numbers); at += len(b.Numbers) {
			if slices.Contains(values, b.Block.Numbers[at]) {
				b.Block.Numbers[at], b.NoNaN = math.NaN(), false
			}
		}
	}
}

func (b *Builder) emptyUsualMarkers(labels []string, i int) {
	numeric := b.Numeric[i]
	for row, label := range labels {
		if label == "" {
			continue
		}
		if number.IsMissing(label) && (numeric || b.Quoted == nil || !b.Quoted(row, i)) || numeric && column.IsPlaceholder(label) {
			labels[row] = ""
		}
	}
}

// findMissing drops the rows that lack a value which the request needs, and counts the missing cells by column.
func (b *Builder) findMissing(t *mr.Task) {
	m := &b.missing
	if b.KeepMissing && m.optionalCells == 0 {
		return
	}
	b.listMissing()
	if len(m.found) == 0 {
		return
	}
	m.perRow = codec.Resized(m.perRow, b.Block.Len)
	clear(m.perRow)
	for _, cell := range m.found {
		if m.optional[cell.column] {
			m.perRow[cell.row]++
		}
	}
	costsRow := func(cell cellAt) bool {
		return !m.optional[cell.column] || m.needsValue && m.perRow[cell.row] == m.optionalCells
	}
	for _, cell := range m.found {
		if costsRow(cell) && !b.KeepMissing && b.states[cell.row] != badRow {
			b.drop(cell.row, missingRow)
			m.lost[cell.column]++
		}
	}
	for _, cell := range m.found {
		if b.states[cell.row] == goodRow && !costsRow(cell) {
			m.kept[cell.column]++
		}
	}
	if b.StopAtMissing && len(m.kept) > 0 {
		t.Fail(ErrMissingValue)
	}
	for counter, counts := range map[Counter]map[int]int{KeptCells: m.kept, LostCells: m.lost} {
		for i, n := range counts {
			counter.Of(i).Add(t, b.ID, n)
		}
		clear(counts)
	}
}

// listMissing finds the missing cells. A sparse row with one is dropped at once, since its columns have no names.
func (b *Builder) listMissing() {
	found := b.missing.found[:0]
	for slot, cells := range b.Block.Text {
		for row, cell := range cells {
			if cell == "" {
				found = append(found, cellAt{row, b.TextColumns[slot]})
			}
		}
	}
	if !b.NoNaN {
		for at, x := range b.Block.Numbers {
			if math.IsNaN(x) {
				found = append(found, cellAt{at / len(b.Numbers), b.Numbers[at%len(b.Numbers)]})
			}
		}
		for row := range b.Block.Sparse.Ends {
			start, end := Span(b.Block.Sparse.Ends, row)
			if !b.KeepMissing && slices.ContainsFunc(b.Block.Sparse.Values[start:end], math.IsNaN) {
				b.drop(row, missingRow)
			}
		}
	}
	b.missing.found = found
}
