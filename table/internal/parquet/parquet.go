// Package parquet reads Parquet files as a table. Package parquetfile decodes their pages.
//
// Opening reads each footer, samples the first rows, and divides the row groups into ranges
// that make partitions of about equal size. A task then reads its ranges a block at a time,
// column by column, and only the columns that were asked for.
package parquet

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/parquet/parquetfile"
)

// Format is Parquet.
var Format = &format.Format{Names: []string{"parquet"}, Magic: parquetfile.Magic, Open: open}

var (
	// splitBytes is about the size of a partition, for which row groups are joined or cut.
	splitBytes = threshold.Size{Normal: 4 << 20, Tiny: 1 << 10}
	// minRangeRows keeps the ranges of a row group long, since each may read the dictionaries again.
	minRangeRows = threshold.Size{Normal: 128 << 10, Tiny: 8}
)

const (
	// maxRanges is the most that one row group is cut into.
	maxRanges = 16
	// minTableRanges keeps a few cores busy on a table of one or two row groups, as pandas saves a million rows.
	minTableRanges = 4
	// maxListRanges is lower, since a task must decode the levels of all the lists before its range.
	maxListRanges = 4
)

// A tablePlan is what tasks need to know of Parquet files, beside their footers.
type tablePlan struct {
	Files      []format.BinaryFile
	Leaves     []leafColumn
	Partitions [][]rowRange
	Memory     int64
}

// A leafColumn is a column of the files. It fills Column, or as a vector Members columns from there on.
type leafColumn struct {
	Name            string
	List            bool
	Column, Members int
	Longest         int // of the sampled cells
}

// A rowRange is some rows of one row group.
type rowRange struct {
	File, Group, Start, Rows int
	Before                   int64 // how many rows the file has before the range
	First                    int64 // the first row's number in the table
}

// An opener looks through the footers, and reads the first rows.
type opener struct {
	in             *format.Input
	table          tablePlan
	matches        *format.ColumnMatcher
	samples        []leafSample
	rows           int64
	estimatedBytes int64 // of the last partition
}

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	o := &opener{in: in, table: tablePlan{Files: make([]format.BinaryFile, len(in.Source.Files))}}
	in.FirstRows = []int64{1}
	for i, file := range in.Source.Files {
		o.table.Files[i].File = file
	}
	for first := 0; first < len(o.table.Files); first += batchFooters.Get() {
		tails, err := fetchTails(ctx, in.Session, o.table.Files[first:min(first+batchFooters.Get(), len(o.table.Files))])
		if err != nil {
			return nil, err
		}
		for i, tail := range tails {
			if err := o.addFile(ctx, first+i, tail); err != nil {
				return nil, err
			}
			in.FirstRows = append(in.FirstRows, o.rows+1)
		}
	}
	if o.rows == 0 {
		return nil, fmt.Errorf("%s: %w", in.Name(), format.ErrNoRows)
	}
	if err := o.decideColumns(); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	in.Layout = "Parquet"
	table, matches := o.table, o.matches
	return func(_ context.Context, r format.Reading) (format.Rows, error) {
		var needed []int
		for _, column := range r.Columns() {
			leaf, found := slices.BinarySearchFunc(table.Leaves, column, func(l leafColumn, column int) int { return l.Column - column })
			if !found {
				leaf--
			}
			needed = append(needed, leaf)
		}
		return format.Rows{Blocks: readJob.Apply(in.Session, readParams{r, table})}, matches.Check(needed)
	}, nil
}

// addFile adds a file. Given its tail, it opens the file only if its rows are wanted for the sample.
func (o *opener) addFile(ctx context.Context, i int, tail []byte) error {
	f := &o.in.Source.Files[i]
	if f.Size == 0 || f.InArchive() && f.Member.Bytes == 0 {
		return nil
	}
	withFile := func(read format.ReadFunc) (err error) {
		o.table.Files[i], err = o.in.OpenBinary(ctx, i, read)
		return err
	}
	if len(tail) > 0 {
		return o.addFooter(i, fileTail{tail, f.Size}, f.Size, withFile)
	}
	return withFile(func(file io.ReaderAt, size int64) error {
		return o.addFooter(i, file, size, func(read format.ReadFunc) error { return read(file, size) })
	})
}

// readableColumns returns the names of a file's columns that can be read, and their positions in it.
func readableColumns(footer *parquetfile.Footer) (names []string, positions []int) {
	for position, column := range footer.Columns {
		if column.Unreadable == "" {
			names = append(names, column.Name)
			positions = append(positions, position)
		}
	}
	return names, positions
}

// addFooter matches a file's columns with the table's, samples them, and adds its row groups.
func (o *opener) addFooter(i int, tail io.ReaderAt, size int64, withFile func(format.ReadFunc) error) error {
	name := o.table.Files[i].Name
	footer, err := parquetfile.ReadFooter(tail, size)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(footer.Groups) == 0 {
		return nil
	}
	names, positions := readableColumns(&footer)
	if o.matches == nil {
		o.matches = format.NewColumnMatcher(o.in, i, names)
		o.takeLeaves(footer.Columns)
	}
	var tasks []sampleTask
	for leaf, match := range o.matches.Match(i, names) {
		if match < 0 {
			continue
		}
		sample := &o.samples[leaf]
		column := &footer.Columns[positions[match]]
		if column.IsList() != sample.column.IsList() {
			return fmt.Errorf("column %s holds lists in only one of %s and %s", message.Excerpt(column.Name), o.table.Files[o.matches.Reference].Name, name)
		}
		sample.meet(column)
		if sample.rowsWanted() > 0 {
			tasks = append(tasks, sampleTask{sample, positions[match]})
		}
	}
	o.table.Memory = o.in.Session.Memory()
	o.addRanges(i, footer.Groups)
	if len(tasks) == 0 {
		return nil
	}
	return withFile(func(file io.ReaderAt, _ int64) error {
		if err := readSamples(file, &footer, tasks, o.table.Memory); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// takeLeaves makes the readable columns of the reference file the table's, and warns of the others.
func (o *opener) takeLeaves(columns []parquetfile.Column) {
	var reasons []string
	leftOut := map[string][]string{}
	for _, column := range columns {
		if column.Unreadable == "" {
			o.table.Leaves = append(o.table.Leaves, leafColumn{Name: column.Name, List: column.IsList()})
			o.samples = append(o.samples, leafSample{column: column, far: len(o.samples) >= format.NumericSample})
			continue
		}
		if leftOut[column.Unreadable] == nil {
			reasons = append(reasons, column.Unreadable)
		}
		leftOut[column.Unreadable] = append(leftOut[column.Unreadable], column.Name)
	}
	for _, reason := range reasons {
		o.in.Warnf("left out %s: %s", message.Listed(slices.Compact(leftOut[reason])), reason)
	}
}

// addRanges cuts a file's row groups into ranges, and packs those into partitions.
func (o *opener) addRanges(file int, groups []parquetfile.Group) {
	target := int64(splitBytes.Get())
	minRows := int64(minRangeRows.Get())
	if o.in.Options.SplitBytes > 0 {
		target = o.in.Options.SplitBytes
		minRows = 1
	}
	var before int64
	for g, group := range groups {
		estimatedBytes := group.Rows
		most := int64(maxRanges)
		for _, chunk := range group.Chunks {
			estimatedBytes += max(chunk.Bytes, 4*min(chunk.Values, 1<<32))
			if chunk.Values > group.Rows {
				most = maxListRanges
			}
		}
		wanted := min(minTableRanges/int64(len(groups)*len(o.table.Files)), group.Rows)
		ranges := max(1, min(estimatedBytes/target, max(group.Rows/minRows, wanted), most))
		for p := range ranges {
			start, end := group.Rows*p/ranges, group.Rows*(p+1)/ranges
			if len(o.table.Partitions) == 0 || o.estimatedBytes >= target/2 {
				o.table.Partitions = append(o.table.Partitions, nil)
				o.estimatedBytes = 0
			}
			last := &o.table.Partitions[len(o.table.Partitions)-1]
			*last = append(*last, rowRange{file, g, int(start), int(end - start), before + start, o.rows + start + 1})
			o.estimatedBytes += estimatedBytes / ranges
		}
		before += group.Rows
		o.rows += group.Rows
	}
}
