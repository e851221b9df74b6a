package table

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/parquet"
)

// parquetBlockValues is about how many values make a block, which then stays in the cache while its columns are filled.
const parquetBlockValues = 16 << 10

type parquetReading struct {
	Reading reading
	Table   parquetTable
}

var parquetSource = mr.DefineSource("read.parquet", func(p parquetReading) mr.Flow[Block] {
	return mr.Generate(len(p.Table.Partitions), func(t *mr.Task, out *mr.Out[Block]) error {
		rows := mr.Scratch[parquetRows](t)
		if rows.b == nil {
			rows.prepare(builderFor(t, &p.Reading), &p.Table)
		}
		for _, piece := range p.Table.Partitions[t.Partition()] {
			if err := rows.readFile(t, piece, out); err != nil {
				return err
			}
		}
		return nil
	})
})

// parquetRows reads pieces of row groups into blocks, for one task.
type parquetRows struct {
	b      *rowBuilder
	table  *parquetTable
	source parquet.Source
	leaves []*leafReader // only those that are wanted

	// The footer is that of file, and places says where it has each of the table's leaves.
	file   int
	footer parquet.Footer
	places []int

	floats []float64
	cells  []string
	list   []byte
}

// A leafReader reads one column of the files as numbers, as text, or both ways.
type leafReader struct {
	parquetLeaf
	index                   int
	wantsNumbers, wantsText bool

	column  *parquet.Column // in the current file, if that has it
	numbers *parquet.Reader[float64]
	text    *parquet.Reader[string]
	// parsed is set when all that is wanted has to come from the text.
	parsed bool
}

func (r *parquetRows) prepare(b *rowBuilder, table *parquetTable) {
	r.b, r.table, r.file = b, table, -1
	for i, leaf := range table.Leaves {
		l := &leafReader{parquetLeaf: leaf, index: i}
		for column := leaf.Column; column < leaf.Column+max(leaf.Members, 1); column++ {
			asFloat := b.Original && b.Fields[column].Kind == Float
			l.wantsNumbers = l.wantsNumbers || len(b.uses[column].numbers) > 0 || asFloat
			l.wantsText = l.wantsText || len(b.uses[column].text) > 0 || b.Original && !asFloat
		}
		if l.wantsNumbers || l.wantsText {
			r.leaves = append(r.leaves, l)
		}
	}
}

func (r *parquetRows) readFile(t *mr.Task, piece parquetPiece, out *mr.Out[Block]) (err error) {
	f := &r.table.Files[piece.File]
	var file io.ReaderAt
	size := f.Size
	if held := f.Held.Get(t); len(held) > 0 {
		file, size = bytes.NewReader(held), int64(len(held))
	} else {
		opened, openErr := t.Files().Open(f.FileInfo)
		if openErr != nil {
			return openErr
		}
		// A file that has changed explains any other error.
		defer func() { err = cmp.Or(opened.Close(), err) }()
		file = opened
	}
	if r.source.File = file; r.file != piece.File {
		if err := r.readFooter(size); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		r.file = piece.File
	}
	return r.readPiece(t, piece, out)
}

func (r *parquetRows) readFooter(size int64) (err error) {
	if r.footer, err = parquet.ReadFooter(r.source.File, size); err != nil {
		return err
	}
	wanted := make([]string, len(r.table.Leaves))
	for i, leaf := range r.table.Leaves {
		wanted[i] = leaf.Name
	}
	names, places := readableColumns(&r.footer)
	r.places = placesByName(wanted, names)
	for i, match := range r.places {
		if match >= 0 {
			r.places[i] = places[match]
		}
	}
	return nil
}

func (r *parquetRows) readPiece(t *mr.Task, piece parquetPiece, out *mr.Out[Block]) error {
	name, group, b := r.table.Files[piece.File].Name, r.footer.Groups[piece.Group], r.b
	unreadable := func(l *leafReader, err error) error {
		return fmt.Errorf("%s, column %s: %w", name, excerpt(l.Name), err)
	}
	values := 1
	for _, l := range r.leaves {
		if l.column = nil; r.places[l.index] < 0 {
			values += max(l.Members, 1)
			continue
		}
		chunk := group.Chunks[r.places[l.index]]
		if err := l.start(&r.source, &r.footer.Columns[r.places[l.index]], chunk, piece.Start); err != nil {
			return unreadable(l, err)
		}
		values += max(l.Members, int(min(chunk.Values/group.Rows, parquetBlockValues)))
	}
	// Wide tables get enough rows to pay for the visit to each column.
	step := max(parquetBlockValues/values, min(64, 1+(1<<20)/values))
	for done := 0; done < piece.Rows; done += step {
		b.begin(piece.First+int64(done), min(step, piece.Rows-done))
		b.complete = true
		for _, l := range r.leaves {
			if err := r.readLeaf(l); err != nil {
				return unreadable(l, err)
			}
		}
		if fault := b.finish(t, out); fault != nil {
			return fault.at(fmt.Sprintf("%s, row %d", name, piece.Before+int64(done+fault.row)+1), b.Names)
		}
	}
	return nil
}

func (l *leafReader) start(source *parquet.Source, column *parquet.Column, chunk parquet.Chunk, skip int) (err error) {
	l.column, l.parsed = column, !column.IsNumber() || l.List && l.Members == 0
	if l.wantsNumbers && !l.parsed {
		err = startReader(&l.numbers, source, column, chunk, skip)
	}
	if err == nil && (l.wantsText || l.parsed) {
		err = startReader(&l.text, source, column, chunk, skip)
	}
	return err
}

func startReader[T float64 | string](reader **parquet.Reader[T], source *parquet.Source, column *parquet.Column, chunk parquet.Chunk, skip int) error {
	if *reader == nil {
		*reader = new(parquet.Reader[T])
	}
	(*reader).Reset(source, column, chunk)
	return (*reader).Skip(skip)
}
