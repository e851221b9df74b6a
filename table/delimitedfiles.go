package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/table/internal/split"
)

// matchOthers finds the table in each file but the lead, and fills up the sample from them.
func (d *delimitedTable) matchOthers(ctx context.Context) error {
	source := d.in.source
	tops := make([]top, len(d.files))
	err := source.EachHead(ctx, func(i int, head *split.Head) (err error) {
		if i != d.lead {
			tops[i], err = d.match(i, head)
		}
		return err
	})
	var skipped, extra []string
	for i := 0; i < len(d.files) && err == nil; i++ {
		if skipped = append(skipped, tops[i].skipped...); d.files[i].Width > len(d.in.columns) {
			extra = append(extra, source.Files[i].Name)
		}
		d.doubtTitles(source.Files[i].Name, tops[i])
		if !d.header && d.in.options.Header == DetectHeader && d.isUsualHeader(tops[i].cells) {
			d.in.warnings = append(d.in.warnings, fmt.Sprintf("%s: the first row, %s, looks like a header but was read as data, since %s has none",
				source.Files[i].Name, excerpt(tops[i].line), source.Files[d.lead].Name))
		}
		if i == d.lead || tops[i].cells == nil || d.sample.full() {
			continue
		}
		err = source.WithHead(ctx, i, func(head *split.Head) error {
			f := &source.Files[i]
			text, err := firstLines(f.Name, head, int(f.Start-head.Offset), sampleRows-d.sample.rows)
			d.sample.add(text, head.Whole, d.files[i])
			return err
		})
	}
	if d.noteSkipped(skipped); len(extra) > 0 {
		d.in.warnings = append(d.in.warnings, fmt.Sprintf("left out the columns of %s that %s does not have", listed(extra), source.Files[d.lead].Name))
	}
	return err
}

// match sets a file's start and layout.
func (d *delimitedTable) match(i int, head *split.Head) (top, error) {
	file := &d.in.source.Files[i]
	offset, err := skipLines(file.Name, head, d.in.options.SkipLines)
	if err != nil {
		return top{}, err
	}
	first, err := d.findTop(file, head, offset)
	if err != nil {
		return top{}, err
	}
	if first.titles > 0 {
		if err := d.checkDelimiter(i, head); err != nil {
			return top{}, err
		}
		if first.cells == nil { // With no table below them, they are not titles.
			first = top{topRow: first.firstTitle, lineNumber: lineAt(head, first.firstTitle.start)}
		}
	}
	names := withoutEmptyEnd(first.cells)
	d.files[i] = fileLayout{Width: len(d.in.columns), Spare: max(d.spare, len(first.cells)-len(names))}
	switch {
	case first.cells == nil:
		startAt(file, head, first.end)
		return first, nil
	case !d.header:
		startAt(file, head, first.start)
		return first, nil
	}
	startAt(file, head, first.end)
	if err := first.checkNames(file); err != nil {
		return first, err
	}
	if d.shortHeader && names[0] != "" {
		names = append([]string{""}, names...)
	}
	places := placesOf(d.in.columnNames(), names)
	if slices.Max(places) < 0 {
		return first, fmt.Errorf("%s starts with %s, which is not the header of %s: the files of one table must have the same columns",
			file.Name, excerpt(first.line), d.in.source.Files[d.lead].Name)
	}
	d.files[i].Width, d.files[i].Places = len(names), places
	if len(names) == len(places) && places[0] == 0 && slices.IsSorted(places) {
		d.files[i].Places = nil
	}
	return first, nil
}

// checkDelimiter refuses a file that has another delimiter, since all its rows would pass for titles.
func (d *delimitedTable) checkDelimiter(i int, head *split.Head) error {
	files := d.in.source.Files
	_, text, err := d.firstLines(i, head, 64)
	if err != nil {
		return err
	}
	if syntax, width, _ := d.finderFor(&files[i]).find(text, head.Whole); width > 1 && syntax.Delimiter != d.syntax.Delimiter {
		return fmt.Errorf("%s is %s but %s is %s: the files of one table must have one delimiter (see --delimiter)",
			files[d.lead].Name, describeDelimiter(d.syntax.Delimiter), files[i].Name, describeDelimiter(syntax.Delimiter))
	}
	return nil
}

// placesOf returns where each column is among another file's names, or -1. An exact match
// comes before one in another letter case, and repeated names match in their order.
func placesOf(columns, names []string) []int {
	places, taken := slices.Repeat([]int{-1}, len(columns)), make([]bool, len(names))
	for _, key := range []func(string) string{strings.Clone, strings.ToLower} {
		free := map[string][]int{}
		for place, name := range names {
			if name == "" {
				name = fmt.Sprint("c", place+1)
			}
			if !taken[place] {
				free[key(name)] = append(free[key(name)], place)
			}
		}
		for i, column := range columns {
			if found := free[key(column)]; places[i] < 0 && len(found) > 0 {
				places[i], taken[found[0]], free[key(column)] = found[0], true, found[1:]
			}
		}
	}
	return places
}

func (l *fileLayout) place(column int) int {
	if l.Places == nil {
		return column
	}
	return l.Places[column]
}

func (d *delimitedTable) read(ctx context.Context, r reading, data *Data) (err error) {
	for i, layout := range d.files {
		for _, column := range slices.Concat(r.Numbers, r.Text, r.Labels) {
			if layout.place(column) < 0 {
				files := d.in.source.Files
				return fmt.Errorf("%s has no column %s, which %s has", files[i].Name, excerpt(r.Names[column]), files[d.lead].Name)
			}
		}
	}
	data.Blocks, err = delimitedParser.blocks(ctx, d.in, r, d.syntax, delimitedRows{d.files, d.header})
	return err
}
