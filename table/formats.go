package table

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/table/internal/arff"
	"github.com/quarry/quarry/table/internal/delimited"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/jsonl"
	"github.com/quarry/quarry/table/internal/libsvm"
	"github.com/quarry/quarry/table/internal/matrixmarket"
	"github.com/quarry/quarry/table/internal/npy"
	"github.com/quarry/quarry/table/internal/parquet"
	"github.com/quarry/quarry/table/internal/split"
	"github.com/quarry/quarry/table/internal/workbook"
)

// inputFormats lists every format that can be read, in the order in which they try to recognise a file.
// Package format says how to write another.
var inputFormats = []*format.Format{
	arff.Format,
	delimited.Format,
	jsonl.Format,
	libsvm.Format,
	matrixmarket.Format,
	npy.Format,
	parquet.Format,
	workbook.Format,
}

// InputFormats returns the names that [Options.Format] takes.
func InputFormats() (names []string) {
	for _, f := range inputFormats {
		names = append(names, f.Names...)
	}
	slices.Sort(names)
	return names
}

func formatNamed(name string) *format.Format {
	for _, f := range inputFormats {
		if slices.Contains(f.Names, name) {
			return f
		}
	}
	return nil
}

// chooseFormat looks at the start of every file, and checks that they agree.
func (in *Input) chooseFormat(ctx context.Context) (*format.Format, error) {
	given := formatNamed(strings.ToLower(in.options.Format))
	if given == nil && in.options.Format != "" {
		return nil, optionErrorf("--format %s is not known; the formats are %s", in.options.Format, strings.Join(InputFormats(), ", "))
	}
	files := in.input.Source.Files
	found := make([]*format.Format, len(files))
	err := in.input.Source.EachHead(ctx, func(i int, head *split.Head) (err error) {
		if files[i].JSONArray {
			found[i] = jsonl.Format
		} else if !head.Whole || len(bytes.TrimSpace(head.Text)) > 0 {
			found[i], err = formatOfFile(files[i].Name, head.Text, given)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(found, func(f *format.Format) bool { return f != nil })
	if first < 0 {
		return nil, fmt.Errorf("%s: %w: the input is empty", in.input.Name(), ErrNoRows)
	}
	for i, f := range found {
		if f != nil && f != found[first] {
			return nil, fmt.Errorf("%s is %s but %s is %s: the files of one table must have one format (see --format)",
				files[first].Name, found[first].Names[0], files[i].Name, f.Names[0])
		}
	}
	return found[first], nil
}

// formatOfFile goes by the given format, or else by magic bytes, the extension and the first lines, in that order.
func formatOfFile(name string, start []byte, given *format.Format) (*format.Format, error) {
	if given != nil && given.Magic != "" {
		return given, nil
	}
	for _, f := range inputFormats {
		if given == nil && f.Magic != "" && bytes.HasPrefix(start, []byte(f.Magic)) && split.LooksBinary(start) {
			return f, nil
		}
	}
	if err := split.RefuseBinary(name, start); err != nil || given != nil {
		return given, err
	}
	if matrixmarket.Format.Recognise(start) {
		return matrixmarket.Format, nil // Its banner would pass for a comment in a .csv.
	}
	if f := formatNamed(format.Extension(name)); f != nil {
		return f, nil
	}
	for _, f := range inputFormats {
		if f.Recognise != nil && f.Recognise(start) {
			return f, nil
		}
	}
	return delimited.Format, nil
}

// Format returns the name of the table's format, which is one of [InputFormats].
func (in *Input) Format() string { return in.format.Names[0] }
