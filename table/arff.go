package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/split"
)

func init() {
	registerFormat(&inputFormat{names: []string{"arff"}, recognise: startsWithRelation, open: openARFF})
}

var arffSyntax = scan.Syntax{Comment: '%'}

func startsWithRelation(start []byte) bool {
	for line := range bytes.Lines(start) {
		if word, _ := cutWord(line); len(word) > 0 && word[0] != '%' {
			return bytes.EqualFold(word, []byte("@relation"))
		}
	}
	return false
}

// An arffAttribute is a column as one file declares it.
type arffAttribute struct {
	Name    string
	Numeric bool
	// Omitted is the value that a sparse row leaves out: zero, or the first of a nominal attribute's.
	Omitted string
	// Column is the table's, or -1 if the first file has none of this name.
	Column int
}

type arffFiles [][]arffAttribute

func openARFF(ctx context.Context, in *Input) (formatReader, error) {
	files := make(arffFiles, len(in.source.Files))
	type sampled struct {
		file int
		text []byte
	}
	var lines []sampled
	err := sampleLines(ctx, in, arffSyntax, func(file int, head *split.Head) (offset int, err error) {
		if offset, err = in.afterSkippedLines(file, head); err == nil {
			files[file], offset, err = readARFFHeader(in.source.Files[file].Name, head, offset)
		}
		return offset, err
	}, func(file int, text []byte) { lines = append(lines, sampled{file, text}) })
	if err != nil {
		return nil, err
	}
	lead := slices.IndexFunc(files, func(attributes []arffAttribute) bool { return attributes != nil })
	for _, attribute := range files[lead] {
		in.columns = append(in.columns, InputColumn{Name: attribute.Name, Numeric: attribute.Numeric})
		if attribute.Numeric {
			in.columns[len(in.columns)-1].kind = Numeral
		}
	}
	matches := newColumnMatches(in, lead, in.columnNames())
	for file, attributes := range files {
		if attributes == nil {
			continue
		}
		names := make([]string, len(attributes))
		for i := range attributes {
			names[i] = attributes[i].Name
		}
		for column, place := range matches.match(file, names) {
			if place >= 0 {
				attributes[place].Column = column
			}
		}
	}
	var row arffRow
	for _, line := range lines[:min(len(lines), max(1, sampleBytes/16/len(in.columns)))] {
		_ = row.read(line.text, files[line.file], func(attribute *arffAttribute, cell []byte) { // Reading reports faults.
			if c := &in.columns[attribute.Column]; !c.Numeric || len(c.Sample) < numericSample {
				c.Sample = append(c.Sample, string(cell))
			}
		})
	}
	in.layout = "ARFF"
	return func(ctx context.Context, r reading, data *Data) (err error) {
		if err = matches.check(slices.Concat(r.Numbers, r.Text, r.Labels)); err == nil {
			data.Blocks, err = arffParser.blocks(ctx, in, r, arffSyntax, files)
		}
		return err
	}, nil
}

// readARFFHeader returns the attributes and the offset of the rows. An empty file has neither.
func readARFFHeader(name string, head *split.Head, offset int) (attributes []arffAttribute, end int, err error) {
	for end = offset; end <= scan.MaxRecord; {
		text, err := firstLines(name, head, end, 64)
		switch {
		case err != nil:
			return nil, 0, err
		case len(text) == 0 && len(bytes.TrimSpace(head.Text)) == 0:
			return nil, 0, nil
		case len(text) == 0:
			return nil, 0, fmt.Errorf("%s: the ARFF header does not end with @data", name)
		}
		for line := range bytes.Lines(text) {
			keyword, rest := cutWord(line)
			switch word := strings.ToLower(string(keyword)); {
			case word == "" || word[0] == '%' || word == "@relation":
			case word == "@data" && len(attributes) > 0:
				return attributes, end + len(line), nil
			case word == "@attribute" && len(attributes) < scan.MaxColumns:
				attributes = append(attributes, arffAttribute{Column: -1})
				err = attributes[len(attributes)-1].declare(rest)
			case word == "@attribute":
				err = fmt.Errorf("there are more than the limit of %s", counted(scan.MaxColumns, "column"))
			default:
				err = fmt.Errorf("%s stands where the ARFF header needs @attribute or, after those, @data", excerpt(string(keyword)))
			}
			if err != nil {
				return nil, 0, fmt.Errorf("%s, line %d: %w", name, 1+bytes.Count(head.Lines()[:end], []byte{'\n'}), err)
			}
			end += len(line)
		}
	}
	return nil, 0, fmt.Errorf("%s: the ARFF header is over the limit of %d MiB", name, scan.MaxRecord>>20)
}

// declare reads what follows @attribute.
func (a *arffAttribute) declare(text []byte) error {
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	row := arffRow{rest: bytes.TrimSpace(text)}
	name, err := row.value(&arffNameEnds)
	if a.Name = string(name); err != nil {
		return err
	}
	if row.take('{') {
		first, err := row.value(&arffMemberEnds)
		a.Omitted = string(first)
		return err
	}
	word, _ := cutWord(row.rest)
	switch kind, _, _ := strings.Cut(strings.ToLower(string(word)), "["); kind {
	case "numeric", "real", "integer":
		a.Numeric, a.Omitted = true, "0"
	case "string", "date":
	case "relational":
		return errors.New("a relational attribute holds a table in each cell, which cannot be read")
	default:
		return fmt.Errorf("attribute %s has the unknown type %s (a name with spaces needs quotes)", excerpt(a.Name), excerpt(kind))
	}
	return nil
}
