package table

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/quarry/quarry/table/internal/split"
)

// An inputFormat is one kind of file that holds a table.
type inputFormat struct {
	// names are what Options.Format and a file's extension may say. The first is its own.
	names []string
	// magic starts every file of a binary format.
	magic string
	// recognise reports whether the start of some text is surely of this format. It may be nil.
	recognise func(start []byte) bool
	// open sets in.columns and in.layout, and moves each file's Start and Line past any header.
	open func(ctx context.Context, in *Input) (formatReader, error)
}

// A formatReader sets data.Blocks to the rows that a reading asks for, and Width if they are sparse.
type formatReader func(ctx context.Context, r reading, data *Data) error

var inputFormats []*inputFormat

// registerFormat is called by the init function of each format's file.
func registerFormat(f *inputFormat) { inputFormats = append(inputFormats, f) }

// InputFormats returns the names that [Options.Format] takes.
func InputFormats() (names []string) {
	for _, f := range inputFormats {
		names = append(names, f.names...)
	}
	slices.Sort(names)
	return names
}

func formatNamed(name string) *inputFormat {
	for _, f := range inputFormats {
		if slices.Contains(f.names, name) {
			return f
		}
	}
	return nil
}

// extensionOf returns the extension that comes before any for compression, without its dot.
func extensionOf(name string) string {
	name = strings.ToLower(name)
	for _, suffix := range [...]string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return strings.TrimPrefix(path.Ext(name), ".")
}

// chooseFormat looks at the start of every file, and checks that they agree.
func (in *Input) chooseFormat(ctx context.Context) (*inputFormat, error) {
	given := formatNamed(strings.ToLower(in.options.Format))
	if given == nil && in.options.Format != "" {
		return nil, optionErrorf("--format %s is not known; the formats are %s", in.options.Format, strings.Join(InputFormats(), ", "))
	}
	files := in.source.Files
	found := make([]*inputFormat, len(files))
	err := in.source.EachHead(ctx, func(i int, head *split.Head) (err error) {
		if !head.Whole || len(bytes.TrimSpace(head.Text)) > 0 {
			found[i], err = formatOfFile(files[i].Name, head.Text, given)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(found, func(f *inputFormat) bool { return f != nil })
	if first < 0 {
		return nil, fmt.Errorf("%s: %w: the input is empty", in.name(), ErrNoRows)
	}
	for i, f := range found {
		if f != nil && f != found[first] {
			return nil, fmt.Errorf("%s is %s but %s is %s: the files of one table must have one format (see --format)",
				files[first].Name, found[first].names[0], files[i].Name, f.names[0])
		}
	}
	return found[first], nil
}

func formatOfFile(name string, start []byte, given *inputFormat) (*inputFormat, error) {
	if given != nil && given.magic != "" {
		return given, nil
	}
	for _, f := range inputFormats {
		if given == nil && f.magic != "" && bytes.HasPrefix(start, []byte(f.magic)) && split.LooksBinary(start) {
			return f, nil
		}
	}
	if err := split.RefuseBinary(name, start); err != nil || given != nil {
		return given, err
	}
	if f := formatNamed(extensionOf(name)); f != nil {
		return f, nil
	}
	for _, f := range inputFormats {
		if f.recognise != nil && f.recognise(start) {
			return f, nil
		}
	}
	return formatNamed("delimited"), nil
}

// Format returns the name of the table's format, which is one of [InputFormats].
func (in *Input) Format() string { return in.format.names[0] }
