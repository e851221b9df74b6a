package table

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/parquet"
	"github.com/quarry/quarry/table/internal/split"
)

func init() {
	registerFormat(&inputFormat{names: []string{"parquet"}, magic: parquet.Magic, open: openParquet})
}

const (
	// parquetSplitBytes is about the size of a partition, for which row groups are joined or cut.
	parquetSplitBytes = 4 << 20
	// A row group is cut into few and long pieces, since each may read the dictionaries again.
	leastPieceRows, mostPieces = 128 << 10, 16
	// Each piece also has to look through the lists that come before it.
	mostPiecesOfLists = 4
)

// A parquetTable is what tasks need to know of Parquet files, beside their footers.
type parquetTable struct {
	Files      []parquetFile
	Leaves     []parquetLeaf
	Partitions [][]parquetPiece
}

type parquetFile struct {
	split.File
	// Held is the whole file, if it came through a pipe or gzip and so cannot be read out of order.
	Held mr.Shared[byte]
}

// A parquetLeaf is a column of the files. It fills Column, or if it is a vector that and the following ones.
type parquetLeaf struct {
	Name            string
	List            bool
	Column, Members int
}

// A parquetPiece is some rows of one row group.
type parquetPiece struct {
	File, Group, Start, Rows int
	Before                   int64 // how many rows the file has before the piece
	First                    int64 // the first row's number in the table
}

// A parquetOpener looks through the footers, and reads the first rows.
type parquetOpener struct {
	in      *Input
	table   parquetTable
	matches *columnMatches
	samples []parquetSample
	rows    int64
	weight  int64 // of the last partition
}

func openParquet(ctx context.Context, in *Input) (formatReader, error) {
	o := &parquetOpener{in: in, table: parquetTable{Files: make([]parquetFile, len(in.source.Files))}}
	in.firstRows = []int64{1}
	for i, file := range in.source.Files {
		o.table.Files[i].File = file
		if err := o.addFile(ctx, i); err != nil {
			return nil, err
		}
		in.firstRows = append(in.firstRows, o.rows+1)
	}
	if o.rows == 0 {
		return nil, fmt.Errorf("%s: %w", in.name(), ErrNoRows)
	}
	if err := o.decideColumns(); err != nil {
		return nil, fmt.Errorf("%s: %w", in.name(), err)
	}
	in.layout = "Parquet"
	table, matches := o.table, o.matches
	return func(_ context.Context, r reading, data *Data) error {
		var needed []int
		for _, column := range slices.Concat(r.Numbers, r.Text, r.Labels) {
			leaf, found := slices.BinarySearchFunc(table.Leaves, column, func(l parquetLeaf, column int) int { return l.Column - column })
			if !found {
				leaf--
			}
			needed = append(needed, leaf)
		}
		data.Blocks = parquetSource.Apply(in.session, parquetReading{r, table})
		return matches.check(needed)
	}, nil
}

func (o *parquetOpener) addFile(ctx context.Context, i int) error {
	f := &o.table.Files[i]
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case f.Size == 0:
		return nil
	case f.Size < 0 || f.Compression != "":
		whole, err := o.readWhole(ctx, i)
		if err != nil {
			return err
		}
		if f.Held, err = mr.BroadcastSlice(ctx, o.in.session, whole); err != nil {
			return err
		}
		return o.survey(i, bytes.NewReader(whole), int64(len(whole)))
	}
	file, err := o.in.session.Files().Open(f.FileInfo)
	if err != nil {
		return err
	}
	err = o.survey(i, file, f.Size)
	return cmp.Or(file.Close(), err)
}

func (o *parquetOpener) readWhole(ctx context.Context, file int) (whole []byte, err error) {
	limit := o.in.session.Memory() / 4
	err = o.in.source.WithHead(ctx, file, func(head *split.Head) error {
		whole, err = io.ReadAll(io.LimitReader(head.Rest(), limit+1))
		return err
	})
	if int64(len(whole)) > limit {
		return nil, fmt.Errorf("%s: Parquet that is piped or compressed must fit in a quarter of --memory; give it as a plain file", o.table.Files[file].Name)
	}
	return whole, err
}

// readableColumns returns the names of a file's columns that can be read, and their places in it.
func readableColumns(footer *parquet.Footer) (names []string, places []int) {
	for place, column := range footer.Columns {
		if column.Unreadable == "" {
			names, places = append(names, column.Name), append(places, place)
		}
	}
	return names, places
}

func (o *parquetOpener) survey(i int, file io.ReaderAt, size int64) error {
	name := o.table.Files[i].Name
	footer, err := parquet.ReadFooter(file, size)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(footer.Groups) == 0 {
		return nil
	}
	names, places := readableColumns(&footer)
	if o.matches == nil {
		o.matches = newColumnMatches(o.in, i, names)
		o.takeLeaves(footer.Columns)
	}
	var wanting []sampleTask
	for leaf, match := range o.matches.match(i, names) {
		if match < 0 {
			continue
		}
		sample, column := &o.samples[leaf], &footer.Columns[places[match]]
		if column.IsList() != sample.column.IsList() {
			return fmt.Errorf("column %s holds lists in only one of %s and %s", excerpt(column.Name), o.table.Files[o.matches.lead].Name, name)
		}
		sample.mixed = sample.mixed || parquetKind(column) != parquetKind(&sample.column)
		if sample.room() > 0 {
			wanting = append(wanting, sampleTask{sample, places[match]})
		}
	}
	readSamples(file, &footer, wanting)
	o.addPieces(i, footer.Groups)
	return nil
}

func (o *parquetOpener) takeLeaves(columns []parquet.Column) {
	var reasons []string
	leftOut := map[string][]string{}
	for _, column := range columns {
		if column.Unreadable == "" {
			o.table.Leaves = append(o.table.Leaves, parquetLeaf{Name: column.Name, List: column.IsList()})
			o.samples = append(o.samples, parquetSample{column: column})
			continue
		}
		if leftOut[column.Unreadable] == nil {
			reasons = append(reasons, column.Unreadable)
		}
		leftOut[column.Unreadable] = append(leftOut[column.Unreadable], column.Name)
	}
	for _, reason := range reasons {
		o.in.warnings = append(o.in.warnings, fmt.Sprintf("left out %s: %s", listed(slices.Compact(leftOut[reason])), reason))
	}
}

func (o *parquetOpener) addPieces(file int, groups []parquet.Group) {
	target, leastRows := int64(parquetSplitBytes), int64(leastPieceRows)
	if o.in.options.SplitBytes > 0 {
		target, leastRows = o.in.options.SplitBytes, 1
	}
	var before int64
	for g, group := range groups {
		weight, most := group.Rows, int64(mostPieces)
		for _, chunk := range group.Chunks {
			if weight += max(chunk.Bytes, 4*min(chunk.Values, 1<<32)); chunk.Values > group.Rows {
				most = mostPiecesOfLists
			}
		}
		pieces := max(1, min(weight/target, group.Rows/leastRows, most))
		for p := range pieces {
			start, end := group.Rows*p/pieces, group.Rows*(p+1)/pieces
			if len(o.table.Partitions) == 0 || o.weight >= target/2 {
				o.table.Partitions, o.weight = append(o.table.Partitions, nil), 0
			}
			last := &o.table.Partitions[len(o.table.Partitions)-1]
			*last = append(*last, parquetPiece{file, g, int(start), int(end - start), before + start, o.rows + start + 1})
			o.weight += weight / pieces
		}
		before, o.rows = before+group.Rows, o.rows+group.Rows
	}
}
