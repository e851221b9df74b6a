package parquet

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/parquet/parquetfile"
)

// maxSampleCells bounds the first rows of one column of long lists.
const maxSampleCells = 1 << 18

// A leafSample is the first rows of a leaf.
type leafSample struct {
	column  parquetfile.Column
	mixed   bool // the files differ in its type
	far     bool // it follows many other columns
	cells   []string
	ends    []uint32 // of the lists that are not null
	rows    int
	lengths format.ListLengths

	bytes, longest int  // of its cells
	full           bool // it wants no more, because they are long or settle its role
	err            error
}

// A sampleTask is a sample that wants more rows, and its column's position in a file.
type sampleTask struct {
	sample   *leafSample
	position int
}

// readSamples uses a few goroutines, since the first rows of each column cost a whole page.
func readSamples(file io.ReaderAt, footer *parquetfile.Footer, tasks []sampleTask, memory int64) error {
	shares := min(runtime.GOMAXPROCS(0), 4)
	var running sync.WaitGroup
	for share := range slices.Chunk(tasks, 1+len(tasks)/shares) {
		running.Go(func() {
			source := &parquetfile.Source{File: file}
			reader := new(parquetfile.Reader[string])
			for _, task := range share {
				source.Admit = func(bytes, values int) error { return task.sample.admit(bytes, values, memory) }
				for _, group := range footer.Groups {
					if rows := min(int(group.Rows), task.sample.rowsWanted()); rows > 0 {
						reader.Reset(source, &footer.Columns[task.position], group.Chunks[task.position])
						task.sample.read(reader, rows)
					}
				}
			}
		})
	}
	running.Wait()
	for _, task := range tasks {
		if s := task.sample; s.err != nil {
			return fmt.Errorf("column %s: %w", message.Excerpt(s.column.Name), s.err)
		}
	}
	return nil
}

// meet takes the type that a later file gives the column. Nulls say nothing of a type, so the first
// values decide it. Where some files have numbers and others text, the text is sampled too.
func (s *leafSample) meet(column *parquetfile.Column) {
	s.mixed = s.mixed || kindOf(column) != kindOf(&s.column)
	switch {
	case column.IsNumber() == s.column.IsNumber():
	case !slices.ContainsFunc(s.cells, func(cell string) bool { return cell != "" }):
		*s = leafSample{column: *column, mixed: s.mixed, far: s.far}
	case s.column.IsNumber():
		s.column, s.rows, s.full = *column, 0, false
	}
}

// rowsWanted returns how many more rows the sample wants.
func (s *leafSample) rowsWanted() int {
	switch {
	case s.full || len(s.cells) >= maxSampleCells:
		return 0
	case s.column.IsNumber() && !s.column.IsList():
		return format.NumericSample - s.rows
	}
	return format.SampleRows - s.rows
}

// read stops quietly at an error, which matters only if the column is asked for.
func (s *leafSample) read(reader *parquetfile.Reader[string], rows int) {
	s.rows += rows
	if !s.column.IsList() {
		for batch := 16; rows > 0 && !s.full; batch = min(2*batch, 256) {
			first, n := len(s.cells), min(batch, rows)
			s.cells = slices.Grow(s.cells, n)
			if reader.Read(s.cells[first:first+n]) != nil {
				return
			}
			s.cells, rows = s.cells[:first+n], rows-n
			s.weigh(first)
			s.full = s.full || s.isPlainMeasurement(s.cells[first:])
		}
		return
	}
	for ; rows > 0 && !s.full && len(s.cells) < maxSampleCells; rows-- {
		cells, present, err := reader.AppendList(s.cells)
		if err != nil {
			return
		}
		if present {
			first := len(s.cells)
			s.lengths.Add(len(cells) - first)
			s.cells, s.ends = cells, append(s.ends, uint32(len(cells)))
			s.weigh(first)
		}
	}
}

// isPlainMeasurement reports whether cells show a column to be one of a wide table's many measurements: with a
// fraction it is no id and no class. Spelling out more numbers would take longer than reading the table.
func (s *leafSample) isPlainMeasurement(cells []string) bool {
	return s.far && s.column.Type == parquetfile.Real && !slices.Contains(cells, "") &&
		slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, ".") })
}

// kindOf returns the kind that repeats a column's values without loss.
func kindOf(column *parquetfile.Column) format.Kind {
	switch {
	case column.FitsInt64():
		return format.Int
	case column.Type == parquetfile.Real:
		return format.Float
	case column.Type == parquetfile.Boolean:
		return format.Bool
	}
	return format.Text // A decimal, too, keeps its digits only so.
}

// isPandasIndex reports whether a column is the index of a pandas table, and either has no name or holds whole numbers.
// An index of dates or categories is data like any other.
func (o *opener) isPandasIndex(leaf int) bool {
	c := &o.samples[leaf].column
	return strings.HasPrefix(c.Name, "__index_level_") || c.PandasIndex && c.FitsInt64()
}

func (o *opener) decideColumns() (err error) {
	if len(o.samples) == 0 {
		return errors.New("the Parquet file has no column of values or of lists of them")
	}
	var typed format.TypedSample
	for i := range o.samples {
		leaf := &o.table.Leaves[i]
		s := &o.samples[i]
		leaf.Longest = s.longest
		if leaf.List && s.column.IsNumber() {
			leaf.Members = s.lengths.VectorLength(o.in, leaf.Name)
		}
		if leaf.Column, err = typed.AddColumns(leaf.Name, leaf.Members); err != nil {
			return err
		}
		if leaf.List && leaf.Members == 0 {
			o.in.ListColumns = append(o.in.ListColumns, format.ListColumn{Column: leaf.Column, List: s.column.List})
		}
		s.addTo(&typed, leaf)
	}
	o.in.Columns = typed.Decide()
	for i, leaf := range o.table.Leaves {
		for s, k := &o.samples[i], 0; k < max(leaf.Members, 1); k++ {
			switch c := &o.in.Columns[leaf.Column+k]; {
			case leaf.List && leaf.Members == 0 && !s.column.IsNumber():
				c.Kind = format.TextList
			case leaf.List && leaf.Members == 0, s.mixed:
				c.Kind = format.Text
			default:
				c.Kind = kindOf(&s.column)
			}
		}
		if o.isPandasIndex(i) && len(o.table.Leaves) > 1 {
			o.in.Columns[leaf.Column].RowNames = true
			o.in.Notes = append(o.in.Notes, "column "+message.Excerpt(leaf.Name)+" is the index of a pandas table, so it holds row names")
		}
	}
	return nil
}

func (s *leafSample) addTo(typed *format.TypedSample, leaf *leafColumn) {
	if leaf.List && leaf.Members == 0 {
		for row := range s.ends {
			start, end := format.Span(s.ends, row)
			typed.Add(leaf.Column, appendListCell(nil, s.cells[start:end], s.column.IsNumber()), false)
		}
		return
	}
	width := max(leaf.Members, 1)
	cells := s.cells
	if s.column.IsNumber() {
		cells = cells[:min(len(cells), format.NumericSample*width)]
		for k := range width {
			typed.MarkNumeric(leaf.Column+k, len(cells)/width)
		}
	}
	for i, cell := range cells {
		typed.Add(leaf.Column+i%width, view.Bytes(cell), s.column.IsNumber())
	}
}
