// Package hive adds the columns that folders such as year=2024/ stand for to a table of any format.
package hive

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// nullValue is how Hive, Spark and Arrow name the folder of a missing value.
const nullValue = "__HIVE_DEFAULT_PARTITION__"

// AddColumns appends the folders' keys to the input's columns, unless the files have them too, and returns a reader of all.
func AddColumns(in *format.Input, stored format.Reader) format.Reader {
	keys, cells := partitionsOf(in.Source.Files, in.ColumnNames())
	if len(keys) == 0 || in.Sparse {
		return stored
	}
	columns := make([]format.InputColumn, len(keys))
	for i, key := range keys {
		columns[i] = format.InputColumn{Name: key, Sample: slices.Clone(cells[i])}
	}
	format.InferFromSamples(columns)
	width := len(in.Columns)
	for i := range columns {
		// Each value stands for a whole file of rows. Seen only once, values would pass for ids.
		const leastRows = 20
		columns[i].Sample = slices.Repeat(columns[i].Sample, leastRows)[:min(leastRows*len(columns[i].Sample), format.SampleRows)]
		columns[i].Kind = format.Text
	}
	in.Columns = append(in.Columns, columns...)
	in.Notes = append(in.Notes, "took "+message.Listed(keys)+" from the names of the folders")
	return func(ctx context.Context, r format.Reading) (format.Rows, error) {
		rows, err := stored(ctx, withoutKeys(r, width))
		if err == nil && (r.Original || slices.ContainsFunc(r.Columns(), func(column int) bool { return column >= width })) {
			rows.Blocks = addJob.Apply(rows.Blocks, addParams{r, width, cells})
		}
		return rows, err
	}
}

// partitionsOf returns the keys that are not among the names, and each one's value for each file.
// As in Spark, a folder counts if it lies inside the one that was named, or the files differ in it.
func partitionsOf(files []split.File, names []string) (keys []string, cells [][]string) {
	folders := make([][]string, len(files))
	shared := math.MaxInt
	for i, f := range files {
		folders[i] = partsOf(path.Dir(filepath.ToSlash(f.Name)))
		same := 0
		for same < min(shared, len(folders[0]), len(folders[i])) && folders[i][same] == folders[0][same] {
			same++
		}
		shared = same
	}
	for i, f := range files {
		first := shared
		if f.Root != "" {
			first = min(first, len(partsOf(filepath.ToSlash(f.Root))))
		}
		for _, folder := range folders[i][first:] {
			key, value, isPartition := strings.Cut(folder, "=")
			key = unescape(key)
			if !isPartition || key == "" || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) }) {
				continue
			}
			if !slices.Contains(keys, key) {
				keys, cells = append(keys, key), append(cells, make([]string, len(files)))
			}
			if value != nullValue {
				cells[slices.Index(keys, key)][i] = unescape(value)
			}
		}
	}
	return keys, cells
}

func partsOf(folder string) []string {
	return slices.DeleteFunc(strings.Split(path.Clean(folder), "/"), func(part string) bool { return part == "" || part == "." })
}

// unescape leaves a name as it is if its percent signs are not escapes.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// withoutKeys returns what a reading asks of the files' own columns.
func withoutKeys(r format.Reading, width int) format.Reading {
	for _, columns := range []*[]int{&r.Numbers, &r.Text, &r.Labels, &r.Optional} {
		*columns = slices.DeleteFunc(slices.Clone(*columns), func(column int) bool { return column >= width })
	}
	r.Names, r.Styles = r.Names[:width], r.Styles[:width]
	r.Fields = r.Fields[:min(width, len(r.Fields))]
	return r
}

type addParams struct {
	Reading format.Reading
	Width   int        // of the files' own columns
	Cells   [][]string // by key, and then by file
}

var addJob = mr.Define("parse.folders", func(p addParams, blocks mr.Flow[format.Block]) mr.Flow[format.Block] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []format.Block, out *mr.Out[format.Block]) error {
		numbers := mr.Scratch[[]float64](t)
		for _, b := range blocks {
			missing, err := p.add(&b, numbers)
			switch r := &p.Reading; {
			case err != nil && !r.SkipBadRows:
				return err
			case err != nil, missing && !r.KeepMissing:
				format.CountAsMissing(t, r.ID, b.Len)
			default:
				out.Emit(b)
			}
		}
		return nil
	})
})

// add puts the keys' values among a block's cells, and reports whether one that was asked for is missing.
func (p *addParams) add(b *format.Block, scratch *[]float64) (missing bool, err error) {
	r := &p.Reading
	cell := func(column int) string { return p.Cells[column-p.Width][b.File] }
	storedText := b.Text
	b.Text = nil
	for slot, column := range slices.Concat(r.Text, r.Labels) {
		if column < p.Width {
			b.Text, storedText = append(b.Text, storedText[0]), storedText[1:]
			continue
		}
		value := cell(column)
		if slot >= len(r.Text) && number.IsMissing(value) {
			value = ""
		}
		missing = missing || value == ""
		b.Text = append(b.Text, slices.Repeat([]string{value}, b.Len))
	}
	b.Original = slices.Clip(b.Original)
	for column := p.Width; column < len(r.Fields); column++ {
		value := cell(column)
		b.Original = append(b.Original, format.Column{Text: slices.Repeat([]string{value}, b.Len), Missing: slices.Repeat([]bool{value == ""}, b.Len)})
	}

	constants := make([]float64, len(r.Numbers))
	for slot, column := range r.Numbers {
		if column < p.Width {
			continue
		}
		x, status := r.Styles[column].Parse(view.Bytes(cell(column)))
		if status == number.Missing {
			x, missing = math.NaN(), true
		} else if status != number.Valid {
			return false, fmt.Errorf("the folder %s=%s: %w", r.Names[column], cell(column), format.NotANumber(view.Bytes(cell(column)), status, r.Styles[column]))
		}
		constants[slot] = x
	}
	numbers, stored := (*scratch)[:0], b.Numbers
	for range b.Len {
		for slot, column := range r.Numbers {
			x := constants[slot]
			if column < p.Width {
				x, stored = stored[0], stored[1:]
			}
			numbers = append(numbers, x)
		}
	}
	b.Numbers, *scratch = numbers, numbers
	return missing, nil
}
