package parquet

import (
	"fmt"
	"io"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/parquet/parquetfile"
)

var (
	// blockValues is about how many values make a block, which then stays in the cache while its columns are filled.
	blockValues = threshold.Size{Normal: 16 << 10, Tiny: 16}
	// minBlockRows gives a wide table's blocks enough rows to pay for the visit to each column.
	minBlockRows = threshold.Size{Normal: 64, Tiny: 3}
	// maxPreloadedRows is the longest range whose numbers may be read at once.
	maxPreloadedRows = threshold.Size{Normal: 64 << 10, Tiny: 24}
)

// readerBytes is about the size of a column's reader, without its page.
const readerBytes = 4 << 10

type readParams struct {
	Reading format.Reading
	Table   tablePlan
}

var readJob = mr.DefineSource("read.parquet", func(p readParams) mr.Flow[format.Block] {
	return mr.Generate(len(p.Table.Partitions), func(t *mr.Task, out *mr.Out[format.Block]) error {
		rows := mr.Scratch[taskReader](t)
		if rows.b == nil {
			rows.prepare(format.BuilderFor(t, &p.Reading), &p.Table)
		}
		for _, part := range p.Table.Partitions[t.Partition()] {
			if err := rows.readFile(t, part, out); err != nil {
				return err
			}
		}
		return nil
	}).Reading(p.Table.fileRanges)
})

// taskReader reads ranges of row groups into blocks, for one task.
type taskReader struct {
	b      *format.Builder
	table  *tablePlan
	source parquetfile.Source
	leaves []*leafReader // only those that are wanted

	// The footer is that of file, and positions says where it has each of the table's leaves.
	file      int
	footer    parquetfile.Footer
	positions []int

	// preloader reads for all the columns that are preloaded.
	preloader *parquetfile.Reader[float64]

	floats   []float64
	cells    []string
	nulls    []bool
	integers []parquetfile.Integer
	list     []byte
}

// A leafReader reads one column of the files as numbers, as text, or both ways.
type leafReader struct {
	leafColumn
	index                   int
	wantsNumbers, wantsText bool

	column  *parquetfile.Column // in the current file, if that has it
	numbers *parquetfile.Reader[float64]
	text    *parquetfile.Reader[string]
	// integers is read in place of text, if asIntegers is set.
	integers   *parquetfile.Reader[parquetfile.Integer]
	asIntegers bool
	// parsed is set when all that is wanted has to come from the text.
	parsed bool
	// preloaded holds the numbers of the whole range, if it is not empty, and taken counts those that are in blocks.
	preloaded []float64
	taken     int
}

func (r *taskReader) prepare(b *format.Builder, table *tablePlan) {
	r.b, r.table, r.file = b, table, -1
	r.source.Admit = func(bytes, _ int) error { return fitPage(bytes, table.Memory) }
	for i, leaf := range table.Leaves {
		l := &leafReader{leafColumn: leaf, index: i}
		for column := leaf.Column; column < leaf.Column+max(leaf.Members, 1); column++ {
			asFloat := b.Original && b.Fields[column].Kind == format.Float
			l.wantsNumbers = l.wantsNumbers || len(b.Uses[column].Numbers) > 0 || asFloat
			l.wantsText = l.wantsText || len(b.Uses[column].Text) > 0 || b.Original && !asFloat
		}
		if l.wantsNumbers || l.wantsText {
			r.leaves = append(r.leaves, l)
		}
	}
}

func (r *taskReader) readFile(t *mr.Task, part rowRange, out *mr.Out[format.Block]) error {
	f := &r.table.Files[part.File]
	return f.Read(t, func(file io.ReaderAt, size int64) error {
		r.source.File = file
		if r.file != part.File {
			if err := r.readFooter(size); err != nil {
				return fmt.Errorf("%s: %w", f.Name, err)
			}
			r.file = part.File
		}
		r.b.Block.File = part.File
		return r.readRange(t, part, out)
	})
}

func (r *taskReader) readFooter(size int64) (err error) {
	if r.footer, err = parquetfile.ReadFooter(r.source.File, size); err != nil {
		return err
	}
	wanted := make([]string, len(r.table.Leaves))
	for i, leaf := range r.table.Leaves {
		wanted[i] = leaf.Name
	}
	names, positions := readableColumns(&r.footer)
	r.positions = format.MatchNames(wanted, names)
	for i, match := range r.positions {
		if match >= 0 {
			r.positions[i] = positions[match]
		}
	}
	return nil
}

func (r *taskReader) readRange(t *mr.Task, part rowRange, out *mr.Out[format.Block]) error {
	name := r.table.Files[part.File].Name
	group := r.footer.Groups[part.Group]
	b := r.b
	unreadable := func(l *leafReader, err error) error {
		return fmt.Errorf("%s, column %s: %w", name, message.Excerpt(l.Name), err)
	}
	values := 1
	for _, l := range r.leaves {
		l.column = nil
		if r.positions[l.index] < 0 {
			values += max(l.Members, 1)
			continue
		}
		chunk := group.Chunks[r.positions[l.index]]
		l.asIntegers = wantsOnlyIntegers(b, l.leafColumn, &r.footer.Columns[r.positions[l.index]])
		if err := r.start(l, &r.footer.Columns[r.positions[l.index]], chunk, part); err != nil {
			return unreadable(l, err)
		}
		values += max(l.Members, int(min(chunk.Values/group.Rows, int64(blockValues.Get())))) + valuesLike(l.Longest)
	}
	step := max(blockValues.Get()/values, min(minBlockRows.Get(), 1+(1<<20)/values))
	for done := 0; done < part.Rows; done += step {
		b.Begin(part.First+int64(done), min(step, part.Rows-done))
		b.NoNaN = true
		for _, l := range r.leaves {
			if err := r.readLeaf(l); err != nil {
				return unreadable(l, err)
			}
		}
		if badRow := b.Finish(t, out); badRow != nil {
			return badRow.At(fmt.Sprintf("%s, row %d", name, part.Before+int64(done+badRow.Row)+1), b.Names)
		}
	}
	return nil
}

func (r *taskReader) start(l *leafReader, column *parquetfile.Column, chunk parquetfile.Chunk, part rowRange) (err error) {
	l.column, l.preloaded, l.taken = column, l.preloaded[:0], 0
	if l.asIntegers {
		return startReader(&l.integers, &r.source, column, chunk, part.Start)
	}
	l.parsed = !column.IsNumber() || l.List && l.Members == 0
	switch {
	case !l.wantsNumbers || l.parsed:
	case !l.List && part.Rows <= maxPreloadedRows.Get() && 8*int64(part.Rows) < chunk.Bytes/4*3+readerBytes:
		// The range's numbers take less memory than a reader, with the page and the dictionary that they come from.
		l.preloaded = codec.Resized(l.preloaded, part.Rows)
		if err = startReader(&r.preloader, &r.source, column, chunk, part.Start); err == nil {
			err = r.preloader.Read(l.preloaded)
		}
	default:
		err = startReader(&l.numbers, &r.source, column, chunk, part.Start)
	}
	if err == nil && (l.wantsText || l.parsed) {
		err = startReader(&l.text, &r.source, column, chunk, part.Start)
	}
	return err
}

func startReader[T parquetfile.Cell](reader **parquetfile.Reader[T], source *parquetfile.Source, column *parquetfile.Column, chunk parquetfile.Chunk, skip int) error {
	if *reader == nil {
		*reader = new(parquetfile.Reader[T])
	}
	(*reader).Reset(source, column, chunk)
	return (*reader).Skip(skip)
}
