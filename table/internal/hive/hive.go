// Package hive adds the columns that folders such as year=2024/ stand for to a table of any format.
package hive

import (
	"context"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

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
		// Each value stands for a whole file of rows. Seen only once, values would pass for ids.
		const leastRows = 20
		sample := slices.Repeat(cells[i], leastRows)
		columns[i] = format.InputColumn{Name: key, Sample: sample[:min(len(sample), format.SampleRows)]}
	}
	format.InferFromSamples(columns)
	for i := range columns {
		columns[i].Kind = format.Text
	}
	width := len(in.Columns)
	in.Columns = append(in.Columns, columns...)
	in.Notes = append(in.Notes, "took "+message.Listed(keys)+" from the names of the folders")
	var files []string
	for _, f := range in.Source.Files {
		files = append(files, f.Name)
	}
	return func(ctx context.Context, r format.Reading) (format.Rows, error) {
		rows, err := stored(ctx, storedPart(r, width))
		if err == nil && (r.Original || slices.ContainsFunc(r.Columns(), func(column int) bool { return column >= width })) {
			rows.Blocks = addJob.Apply(rows.Blocks, addParams{r, width, cells, files})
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
