package table

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/internal/parquet"
)

// parquetSampleCells bounds the first rows of one column of long lists.
const parquetSampleCells = 1 << 18

// A parquetSample is the first rows of a leaf.
type parquetSample struct {
	column  parquet.Column
	mixed   bool // the files differ in its type
	cells   []string
	ends    []uint32 // of the lists that are not null
	rows    int
	lengths listLengths
}

// A sampleTask is a sample that wants more rows, and its column's place in a file.
type sampleTask struct {
	sample *parquetSample
	place  int
}

// readSamples uses a few goroutines, since the first rows of each column cost a whole page.
func readSamples(file io.ReaderAt, footer *parquet.Footer, tasks []sampleTask) {
	shares := min(runtime.GOMAXPROCS(0), 4)
	var running sync.WaitGroup
	for share := range slices.Chunk(tasks, 1+len(tasks)/shares) {
		running.Go(func() {
			source, reader := &parquet.Source{File: file}, new(parquet.Reader[string])
			for _, task := range share {
				for _, group := range footer.Groups {
					if rows := min(int(group.Rows), task.sample.room()); rows > 0 {
						reader.Reset(source, &footer.Columns[task.place], group.Chunks[task.place])
						task.sample.read(reader, rows)
					}
				}
			}
		})
	}
	running.Wait()
}

// room returns how many more rows the sample wants.
func (s *parquetSample) room() int {
	switch {
	case len(s.cells) >= parquetSampleCells:
		return 0
	case s.column.IsNumber() && !s.column.IsList():
		return numericSample - s.rows
	}
	return sampleRows - s.rows
}

// read stops quietly at a fault, which matters only if the column is asked for.
func (s *parquetSample) read(reader *parquet.Reader[string], rows int) {
	if s.rows += rows; !s.column.IsList() {
		cells := make([]string, rows)
		if reader.Read(cells) == nil {
			s.cells = append(s.cells, cells...)
		}
		return
	}
	for ; rows > 0 && len(s.cells) < parquetSampleCells; rows-- {
		cells, present, err := reader.AppendList(s.cells)
		if err != nil {
			return
		}
		if present {
			s.lengths.add(len(cells) - len(s.cells))
			s.cells, s.ends = cells, append(s.ends, uint32(len(cells)))
		}
	}
}

// parquetKind returns the kind that repeats a column's values without loss.
func parquetKind(column *parquet.Column) Kind {
	switch {
	case column.FitsInt64():
		return Int
	case column.Type == parquet.Real:
		return Float
	case column.Type == parquet.Decimal:
		return Numeral
	}
	return Text
}

// holdsLongIDs reports whether a column of decimals has whole numbers that a float would round.
func (s *parquetSample) holdsLongIDs() bool {
	return s.column.Type == parquet.Decimal && slices.ContainsFunc(s.cells, func(cell string) bool {
		x, _ := strconv.ParseFloat(cell, 64)
		return isIDLike(view.Bytes(cell), x)
	})
}

// pandasIndex starts the name that pandas gives to an index that has none.
const pandasIndex = "__index_level_"

func (o *parquetOpener) decideColumns() (err error) {
	if len(o.samples) == 0 {
		return errors.New("the Parquet file has no column of values or of lists of them")
	}
	var typed typedSample
	for i := range o.samples {
		leaf, s := &o.table.Leaves[i], &o.samples[i]
		if leaf.List && s.column.IsNumber() {
			leaf.Members = s.lengths.vectorLength(o.in, leaf.Name)
		}
		if leaf.Column, err = typed.addColumns(leaf.Name, leaf.Members); err != nil {
			return err
		}
		s.addTo(&typed, leaf)
	}
	o.in.columns = typed.decide(o.in.options.Decimal)
	for i, leaf := range o.table.Leaves {
		for s, k := &o.samples[i], 0; k < max(leaf.Members, 1); k++ {
			switch c := &o.in.columns[leaf.Column+k]; {
			case leaf.List && leaf.Members == 0 && !s.column.IsNumber():
				c.kind = TextList
			case leaf.List && leaf.Members == 0, s.mixed, s.holdsLongIDs():
				c.kind = Text
			default:
				c.kind = parquetKind(&s.column)
			}
		}
		if strings.HasPrefix(leaf.Name, pandasIndex) && len(o.table.Leaves) > 1 {
			o.in.columns[leaf.Column].RowNames = true
			o.in.notes = append(o.in.notes, "column "+excerpt(leaf.Name)+" is the index of a pandas table, so it holds row names")
		}
	}
	return nil
}

func (s *parquetSample) addTo(typed *typedSample, leaf *parquetLeaf) {
	if leaf.List && leaf.Members == 0 {
		for row := range s.ends {
			start, end := span(s.ends, row)
			typed.add(leaf.Column, appendListCell(nil, s.cells[start:end], s.column.IsNumber()), false)
		}
		return
	}
	width, cells := max(leaf.Members, 1), s.cells
	if s.column.IsNumber() {
		cells = cells[:min(len(cells), numericSample*width)]
		for k := range width {
			typed.numbers[leaf.Column+k] = true
		}
	}
	for i, cell := range cells {
		typed.add(leaf.Column+i%width, view.Bytes(cell), s.column.IsNumber())
	}
}
