package delimited

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/internal/format"
)

// A cellSample gathers what the first rows of delimited text hold, column by column.
type cellSample struct {
	scanner      *scan.Scanner
	columns      []format.InputColumn // with only their Sample
	stats        []format.ColumnStats
	written      []bool // some cell is not empty
	quotedMarker []bool // some cell is a marker such as NA, in quotes
	bareNumbers  bool   // some number has no quotes
	rows, bytes  int
	partial      bool // some file has more rows
	repeated     bool // copies of the first row were left out
	expected     int  // how many cells a column is likely to keep
	// values and copied are of the current chunk.
	values []float64
	copied string
}

func newCellSample(syntax scan.Syntax, width int) *cellSample {
	return &cellSample{
		scanner: scan.New(syntax), columns: make([]format.InputColumn, width), stats: make([]format.ColumnStats, width),
		written: make([]bool, width), quotedMarker: make([]bool, width),
	}
}

func (s *cellSample) full() bool { return s.rows >= format.SampleRows || s.bytes >= format.SampleBytes }

// add takes the rows of some text.
func (s *cellSample) add(text []byte, whole bool, layout fileLayout) {
	s.partial = s.partial || !whole
	columns := min(layout.Width, len(s.columns))
	if layout.Positions != nil {
		columns = len(layout.Positions)
	}
	s.expected = min(format.NumericSample, bytes.Count(text, []byte{'\n'}), len(text)/max(1, 2*columns))
	for cells, rows := range sampleChunks(s.scanner, text, whole, format.SampleRows-s.rows) {
		s.values = codec.Resized(s.values, len(cells.Starts))
		s.copied = ""
		allPlain := number.ParseCells(s.values, cells.Text, cells.Starts, cells.Ends, '.') && cells.Width == layout.Width
		for column := range columns {
			position := layout.position(column)
			t := &s.stats[column]
			switch {
			case position < 0:
			case allPlain && t.Settled() && len(s.columns[column].Sample) >= format.NumericSample:
				t.AddSettled(rows)
			default:
				for row := range rows {
					if first, width := cells.Row(row); position < width && width >= layout.Width-1 {
						s.addCell(column, cells, first+position)
					}
				}
			}
		}
		s.rows += rows
		s.bytes += len(cells.Text)
	}
}

func (s *cellSample) addCell(column int, cells *scan.Cells, cell int) {
	t := &s.stats[column]
	c := &s.columns[column]
	raw := cells.Raw(cell)
	if math.IsNaN(s.values[cell]) {
		t.Add(raw)
		s.quotedMarker[column] = s.quotedMarker[column] || len(raw) > 0 && number.IsMissing(raw) && cells.Quoted(cell)
	} else {
		t.AddPlain(raw, s.values[cell])
		s.bareNumbers = s.bareNumbers || !cells.Quoted(cell)
	}
	s.written[column] = s.written[column] || len(raw) > 0
	if len(c.Sample) >= format.NumericSample && t.OnlyNumbers() {
		return
	}
	if s.copied == "" {
		s.copied = string(cells.Text)
	}
	if len(c.Sample) == cap(c.Sample) {
		c.Sample = slices.Grow(c.Sample, max(s.expected, 3*len(c.Sample)))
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
		s.stats[i].Add(view.Bytes(cell))
		s.written[i] = s.written[i] || cell != ""
		s.columns[i].Sample = slices.Insert(s.columns[i].Sample, 0, cell)
	}
	s.rows++
}

// quotedNAIsMissing reports whether every number is in quotes, and so is a marker in a column of numbers.
// Quotes then do not tell the word NA from a missing value.
func (s *cellSample) quotedNAIsMissing() bool {
	for column, quoted := range s.quotedMarker {
		if quoted && s.stats[column].Numeric() {
			return !s.bareNumbers
		}
	}
	return false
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
	return s.stats[0].Fractions == 0 && len(slices.Compact(names)) == len(s.columns[0].Sample)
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
	notDigits := func(cell string) bool { return !number.IsDigits(cell) }
	return len(s.stats) == 2 && s.stats[0].Numeric() && s.stats[0].Fractions == 0 && !slices.ContainsFunc(s.columns[1].Sample, notDigits)
}

func (s *cellSample) firstRow(cells []string) firstRow {
	return firstRow{cells, s.columns[:len(cells)], s.stats[:len(cells)], s.repeated}
}

// describe gives columns their samples and types.
func (s *cellSample) describe(columns []format.InputColumn) {
	format.InferTypes(columns, s.stats[:len(columns)])
	for i := range columns {
		columns[i].Empty = !s.written[i] && !s.partial && !s.full()
		columns[i].Sample = s.columns[i].Sample[:min(format.SampleRows, len(s.columns[i].Sample))]
	}
}
