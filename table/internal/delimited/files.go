package delimited

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// matchOthers finds the table in each file but the reference, and fills up the sample from them.
func (o *opener) matchOthers(ctx context.Context) error {
	source := o.in.Source
	starts := make([]tableStart, len(o.files))
	ends := make([]fileEnd, len(o.files))
	err := source.EachHead(ctx, func(i int, head *split.Head) (err error) {
		if i != o.reference {
			starts[i], err = o.match(i, head)
			if err == nil {
				ends[i] = o.findTotal(head.Lines()[source.Files[i].Start-head.Offset:], head.Whole)
			}
		}
		return err
	})
	var skipped, extra []string
	for i := 0; i < len(o.files) && err == nil; i++ {
		skipped = append(skipped, starts[i].skipped...)
		if o.files[i].Width > len(o.in.Columns) {
			extra = append(extra, source.Files[i].Name)
		}
		o.warnOfManyTitles(source.Files[i].Name, starts[i])
		if !o.header && o.in.Options.Header == format.DetectHeader && o.isUsualHeader(starts[i].cells) {
			o.in.Warnf("%s: the first row, %s, looks like a header but was read as data, since %s has none",
				source.Files[i].Name, message.Excerpt(starts[i].line), source.Files[o.reference].Name)
		}
		if i == o.reference || starts[i].cells == nil || o.sample.full() {
			continue
		}
		err = source.WithHead(ctx, i, func(head *split.Head) error {
			f := &source.Files[i]
			text, err := format.FirstLines(f.Name, head, int(f.Start-head.Offset), format.SampleRows-o.sample.rows)
			if err == nil && head.Whole && ends[i].last == unseenLastRow {
				ends[i] = o.findTotal(text, true)
			}
			if ends[i].line != "" && ends[i].last == totalLastRow && head.Whole {
				text = text[:ends[i].start]
			}
			o.sample.add(text, head.Whole, o.files[i])
			return err
		})
	}
	for i, end := range ends {
		if i != o.reference {
			o.files[i].Last, o.files[i].Footer = end.last, end.footer
			o.noteTopTotal(source.Files[i].Name, starts[i])
			o.noteEnd(source.Files[i].Name, end)
		}
	}
	o.noteSkipped(skipped)
	if len(extra) > 0 {
		o.in.Warnf("left out the columns of %s that %s does not have", message.Listed(extra), source.Files[o.reference].Name)
	}
	return err
}

// match sets a file's start and layout.
func (o *opener) match(i int, head *split.Head) (tableStart, error) {
	file := &o.in.Source.Files[i]
	offset, err := format.SkipLines(file.Name, head, o.in.Options.SkipLines)
	if err != nil {
		return tableStart{}, err
	}
	first, err := o.findTableStart(file, head, offset)
	if err != nil {
		return tableStart{}, err
	}
	if first.titles > 0 {
		if err := o.checkDelimiter(i, head); err != nil {
			return tableStart{}, err
		}
		if first.cells == nil { // With no table below them, they are not titles.
			first = tableStart{leadingRow: first.firstTitle, lineNumber: format.LineAt(head, first.firstTitle.start)}
		}
	}
	names := withoutEmptyEnd(first.cells)
	o.files[i] = fileLayout{Width: len(o.in.Columns), Trailing: max(o.trailing, len(first.cells)-len(names))}
	switch {
	case first.cells == nil:
		format.StartAt(file, head, first.end)
		return first, nil
	case !o.header:
		format.StartAt(file, head, first.start)
		return first, nil
	}
	o.skipTopTotal(head, &first)
	format.StartAt(file, head, first.end)
	if err := first.checkNames(file); err != nil {
		return first, err
	}
	if first.line == o.headerLine && len(names) == len(o.in.Columns) {
		return first, nil
	}
	if o.shortHeader && names[0] != "" {
		names = append([]string{""}, names...)
	}
	positions := format.MatchNames(o.in.ColumnNames(), withDefaultNames(names))
	if slices.Max(positions) < 0 {
		return first, fmt.Errorf("%s starts with %s, which is not the header of %s: the files of one table must have the same columns",
			file.Name, message.Excerpt(first.line), o.in.Source.Files[o.reference].Name)
	}
	o.files[i].Width = len(names)
	o.files[i].Positions = positions
	if len(names) == len(positions) && positions[0] == 0 && slices.IsSorted(positions) {
		o.files[i].Positions = nil
	}
	return first, nil
}

// checkDelimiter refuses a file that has another delimiter, since all its rows would pass for titles.
func (o *opener) checkDelimiter(i int, head *split.Head) error {
	files := o.in.Source.Files
	_, text, err := o.firstLines(i, head, 64)
	if err != nil {
		return err
	}
	if found, err := o.finderFor(&files[i], text, head.Whole).find(); err == nil && found.width > 1 && found.syntax.Delimiter != o.syntax.Delimiter {
		return fmt.Errorf("%s is %s but %s is %s: the files of one table must have one delimiter (see --delimiter)",
			files[o.reference].Name, describeSyntax(o.syntax), files[i].Name, describeSyntax(found.syntax))
	}
	return nil
}

func (l *fileLayout) position(column int) int {
	if l.Positions == nil {
		return column
	}
	return l.Positions[column]
}

func (o *opener) read(ctx context.Context, r format.Reading) (format.Rows, error) {
	for i, layout := range o.files {
		for _, column := range r.Columns() {
			if layout.position(column) < 0 {
				files := o.in.Source.Files
				return format.Rows{}, fmt.Errorf("%s has no column %s, which %s has", files[i].Name, message.Excerpt(r.Names[column]), files[o.reference].Name)
			}
		}
	}
	params := parseParams{Files: o.files, TextHeader: o.textHeader, NumbersInHeader: o.numbersInHeader, RowNames: o.rowNames}
	params.QuotedNAIsMissing = o.quotedNAIsMissing
	params.CheckQuotes = o.in.Options.Quotes == ""
	params.WarnOfTotals = o.in.Options.LastRow == ""
	if slices.ContainsFunc(o.files, func(l fileLayout) bool { return l.Last == unseenLastRow }) {
		params.Sizes = sampleSizes(o.in.Columns)
	}
	return parser.Read(ctx, o.in, r, o.syntax, params)
}

// withDefaultNames gives each empty name the one that its column would have without a header.
func withDefaultNames(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if name == "" {
			names[i] = fmt.Sprint("c", i+1)
		}
	}
	return names
}
