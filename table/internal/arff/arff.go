// Package arff reads Weka's attribute-relation file format: a header that declares each
// column, and then dense or sparse rows.
package arff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// Format is ARFF.
var Format = &format.Format{Names: []string{"arff"}, Recognise: startsWithRelation, Open: open}

var syntax = scan.Syntax{Comment: '%'}

func startsWithRelation(start []byte) bool {
	for line := range bytes.Lines(start) {
		if word, _ := format.CutWord(line); len(word) > 0 && word[0] != '%' {
			return bytes.EqualFold(word, []byte("@relation"))
		}
	}
	return false
}

// A declaration is an attribute, or column, as one file declares it.
type declaration struct {
	Name    string
	Numeric bool
	// Omitted is the value that a sparse row leaves out: zero, or the first of a nominal attribute's.
	Omitted string
	// Values are those that a nominal attribute declares, sorted.
	Values []string
	// Column is the table's, or -1 if the first file has none of this name.
	Column int
}

// headers holds the attributes of each file.
type headers [][]declaration

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	files := make(headers, len(in.Source.Files))
	type sampled struct {
		file int
		text []byte
	}
	var lines []sampled
	err := format.SampleLines(ctx, in, syntax, func(file int, head *split.Head) (offset int, err error) {
		if offset, err = in.AfterSkippedLines(file, head); err == nil {
			files[file], offset, err = readHeader(in.Source.Files[file].Name, head, offset)
		}
		return offset, err
	}, func(file int, text []byte) { lines = append(lines, sampled{file, text}) })
	if err != nil {
		return nil, err
	}
	reference := slices.IndexFunc(files, func(attributes []declaration) bool { return attributes != nil })
	for _, attribute := range files[reference] {
		in.Columns = append(in.Columns, format.InputColumn{Name: attribute.Name, Numeric: attribute.Numeric, Typed: true})
		if attribute.Numeric {
			in.Columns[len(in.Columns)-1].Kind = format.Numeral
		}
	}
	matches := format.NewColumnMatcher(in, reference, in.ColumnNames())
	for file, attributes := range files {
		if attributes == nil {
			continue
		}
		names := make([]string, len(attributes))
		for i := range attributes {
			names[i] = attributes[i].Name
		}
		for column, position := range matches.Match(file, names) {
			if position >= 0 {
				attributes[position].Column = column
			}
		}
	}
	var row rowScanner
	for _, line := range lines[:min(len(lines), max(1, format.SampleBytes/16/len(in.Columns)))] {
		_ = row.read(line.text, files[line.file], func(attribute *declaration, cell []byte) { // Reading reports faults.
			if c := &in.Columns[attribute.Column]; !c.Numeric || len(c.Sample) < format.NumericSample {
				c.Sample = append(c.Sample, string(cell))
			}
		})
	}
	in.Layout = "ARFF"
	return func(ctx context.Context, r format.Reading) (format.Rows, error) {
		if err := matches.Check(r.Columns()); err != nil {
			return format.Rows{}, err
		}
		return parser.Read(ctx, in, r, syntax, files)
	}, nil
}

// readHeader returns the attributes and the offset of the rows. An empty file has neither.
func readHeader(name string, head *split.Head, offset int) (attributes []declaration, end int, err error) {
	for end = offset; end <= scan.MaxRecord; {
		text, err := format.FirstLines(name, head, end, 64)
		switch {
		case err != nil:
			return nil, 0, err
		case len(text) == 0 && len(bytes.TrimSpace(head.Text)) == 0:
			return nil, 0, nil
		case len(text) == 0:
			return nil, 0, fmt.Errorf("%s: the ARFF header does not end with @data", name)
		}
		for line := range bytes.Lines(text) {
			keyword, rest := format.CutWord(line)
			switch word := strings.ToLower(string(keyword)); {
			case word == "" || word[0] == '%' || word == "@relation":
			case word == "@data" && len(attributes) > 0:
				return attributes, end + len(line), nil
			case word == "@attribute" && len(attributes) < scan.MaxColumns:
				attributes = append(attributes, declaration{Column: -1})
				err = attributes[len(attributes)-1].parse(rest)
			case word == "@attribute":
				err = fmt.Errorf("there are more than the limit of %s", message.Counted(scan.MaxColumns, "column"))
			default:
				err = fmt.Errorf("%s stands where the ARFF header needs @attribute or, after those, @data", message.Excerpt(string(keyword)))
			}
			if err != nil {
				return nil, 0, fmt.Errorf("%s, line %d: %w", name, 1+bytes.Count(head.Lines()[:end], []byte{'\n'}), err)
			}
			end += len(line)
		}
	}
	return nil, 0, fmt.Errorf("%s: the ARFF header is over the limit of %d MiB", name, scan.MaxRecord>>20)
}

// parse reads what follows @attribute.
func (a *declaration) parse(text []byte) error {
	if !utf8.Valid(text) {
		return format.ErrNotUTF8
	}
	row := rowScanner{rest: bytes.TrimSpace(text)}
	name, err := row.value(&nameEnds)
	a.Name = string(name)
	if err != nil {
		return err
	}
	if row.take('{') {
		return a.parseValues(&row)
	}
	word, _ := format.CutWord(row.rest)
	kind, _, _ := strings.Cut(strings.ToLower(string(word)), "[")
	switch kind {
	case "numeric", "real", "integer":
		a.Numeric, a.Omitted = true, "0"
	case "string", "date":
	case "relational":
		return errors.New("a relational attribute holds a table in each cell, which cannot be read")
	default:
		return fmt.Errorf("attribute %s has the unknown type %s (a name with spaces needs quotes)", message.Excerpt(a.Name), message.Excerpt(kind))
	}
	return nil
}

// parseValues reads a nominal attribute's values, after the opening brace.
func (a *declaration) parseValues(row *rowScanner) error {
	ends := &memberEnds
	if list, _, _ := bytes.Cut(row.rest, []byte{'}'}); bytes.IndexByte(list, ',') < 0 {
		ends = &spacedMemberEnds // Weka also takes spaces between them.
	}
	for !row.take('}') {
		if row.atEnd() {
			return fmt.Errorf("the values of attribute %s do not end with a brace", message.Excerpt(a.Name))
		}
		value, err := row.value(ends)
		if err != nil {
			return err
		}
		a.Values = append(a.Values, string(value))
		row.take(',')
	}
	if len(a.Values) > 0 {
		a.Omitted = a.Values[0]
	}
	slices.Sort(a.Values)
	return nil
}

func (a *declaration) declares(value []byte) bool {
	_, found := slices.BinarySearch(a.Values, view.String(value))
	return found
}
