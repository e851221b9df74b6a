package table

import (
	"math"
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/view"
)

// A cellSample gathers what the first rows of delimited text hold, column by column.
type cellSample struct {
	scanner     *scan.Scanner
	columns     []InputColumn // with only their Sample
	tallies     []tally
	written     []bool // some cell is not empty
	rows, bytes int
	partial     bool // some file has more rows
	// values and copied are of the current chunk.
	values []float64
	copied string
}

func newCellSample(syntax scan.Syntax, width int) *cellSample {
	return &cellSample{scanner: scan.New(syntax), columns: make([]InputColumn, width), tallies: make([]tally, width), written: make([]bool, width)}
}

func (s *cellSample) full() bool { return s.rows >= sampleRows || s.bytes >= sampleBytes }

// add takes the rows of some text.
func (s *cellSample) add(text []byte, whole bool, layout fileLayout) {
	s.partial = s.partial || !whole
	columns := min(layout.Width, len(s.columns))
	if layout.Places != nil {
		columns = len(layout.Places)
	}
	for cells, rows := range sampleChunks(s.scanner, text, whole, sampleRows-s.rows) {
		s.values, s.copied = codec.Resized(s.values, len(cells.Starts)), ""
		allPlain := number.ParseCells(s.values, cells.Text, cells.Starts, cells.Ends, '.') && cells.Width == layout.Width
		for column := range columns {
			place, t := layout.place(column), &s.tallies[column]
			switch {
			case place < 0:
			case allPlain && t.settled() && len(s.columns[column].Sample) >= numericSample:
				t.addSettled(rows)
			default:
				for row := range rows {
					if first, width := cells.Row(row); place < width && width >= layout.Width-1 {
						s.addCell(column, cells, first+place)
					}
				}
			}
		}
		s.rows, s.bytes = s.rows+rows, s.bytes+len(cells.Text)
	}
}

func (s *cellSample) addCell(column int, cells *scan.Cells, cell int) {
	t, c, raw := &s.tallies[column], &s.columns[column], cells.Raw(cell)
	if math.IsNaN(s.values[cell]) {
		t.add(raw)
	} else {
		t.addPlain(raw, s.values[cell])
	}
	s.written[column] = s.written[column] || len(raw) > 0
	if len(c.Sample) >= numericSample && t.numeric() {
		return
	}
	if s.copied == "" {
		s.copied = string(cells.Text)
	}
	if len(c.Sample) == cap(c.Sample) {
		c.Sample = slices.Grow(c.Sample, 3*len(c.Sample))
	}
	c.Sample = append(c.Sample, valueIn(s.copied, cells, cell))
}

// valueIn returns a cell as part of a copy of its text, if it can.
func valueIn(copied string, cells *scan.Cells, cell int) string {
	if cells.Escaped(cell) {
		return cells.Value(cell)
	}
	return copied[cells.Starts[cell]:cells.Ends[cell]]
}

// addFirst puts a row before the others.
func (s *cellSample) addFirst(cells []string) {
	for i, cell := range cells {
		s.tallies[i].add(view.Bytes(cell))
		s.written[i] = s.written[i] || cell != ""
		s.columns[i].Sample = slices.Insert(s.columns[i].Sample, 0, cell)
	}
	s.rows++
}

// filledWidth is the number of columns up to the last that has a cell which is not empty.
func (s *cellSample) filledWidth() int {
	n := len(s.written)
	for n > 0 && !s.written[n-1] {
		n--
	}
	return n
}

// namesRows reports whether the first column could hold row names, which are all different.
func (s *cellSample) namesRows() bool {
	names := slices.Sorted(slices.Values(s.columns[0].Sample))
	return s.tallies[0].fractions == 0 && len(slices.Compact(names)) == len(s.columns[0].Sample)
}

// countsRows reports whether the first column starts as R's default row names do.
func (s *cellSample) countsRows() bool {
	for i, name := range s.columns[0].Sample[:min(3, len(s.columns[0].Sample))] {
		if name != strconv.Itoa(i+1) {
			return false
		}
	}
	return true
}

// couldBeDecimalCommas reports whether the rows are two whole numbers, the second without a sign.
func (s *cellSample) couldBeDecimalCommas() bool {
	notDigits := func(cell string) bool { return !isPosition(cell) }
	return len(s.tallies) == 2 && s.tallies[0].numeric() && s.tallies[0].fractions == 0 && !slices.ContainsFunc(s.columns[1].Sample, notDigits)
}

func (s *cellSample) firstRow(cells []string) firstRow {
	return firstRow{cells, s.columns[:len(cells)], s.tallies[:len(cells)]}
}

// describe gives columns their samples and types.
func (s *cellSample) describe(columns []InputColumn, decimal string) {
	typeColumns(columns, s.tallies[:len(columns)], decimal)
	for i := range columns {
		columns[i].empty = !s.written[i] && !s.partial && !s.full()
		most := sampleRows
		if columns[i].Numeric {
			most = numericSample
		}
		columns[i].Sample = s.columns[i].Sample[:min(most, len(s.columns[i].Sample))]
	}
}
