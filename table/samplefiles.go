package table

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/split"
)

// sampleLines passes on the first rows of the input's files, for a format whose rows are lines.
// Start gives the offset in a file's head at which they begin.
func sampleLines(ctx context.Context, in *Input, syntax scan.Syntax, start func(file int, head *split.Head) (int, error), each func(file int, line []byte)) error {
	offsets := make([]int, len(in.source.Files))
	err := in.source.EachHead(ctx, func(i int, head *split.Head) (err error) {
		if offsets[i], err = start(i, head); err == nil {
			startAt(&in.source.Files[i], head, offsets[i])
		}
		return err
	})
	scanner, rows, size := scan.New(syntax), 0, 0
	for i := 0; i < len(offsets) && err == nil && rows < sampleRows && size < sampleBytes; i++ {
		err = in.source.WithHead(ctx, i, func(head *split.Head) error {
			for offset := offsets[i]; rows < sampleRows && size < sampleBytes; {
				text, err := firstLines(in.source.Files[i].Name, head, offset, sampleRows-rows)
				if err != nil || len(text) == 0 {
					return err
				}
				for _, line := range scanner.Rows(text) {
					if rows++; rows <= sampleRows {
						each(i, line)
					}
				}
				offset, size = offset+len(text), size+len(text)
			}
			return nil
		})
	}
	if err == nil && rows == 0 {
		return fmt.Errorf("%s: %w", in.name(), ErrNoRows)
	}
	return err
}

// afterSkippedLines is the start of the rows in a format without a header.
func (in *Input) afterSkippedLines(file int, head *split.Head) (int, error) {
	return skipLines(in.source.Files[file].Name, head, in.options.SkipLines)
}

// columnMatches matches the columns that each file declares with those of the lead file.
type columnMatches struct {
	in    *Input
	lead  int
	names []string
	// lacking holds a file that does not have a column, by the column's index in names.
	lacking map[int]int
	warned  bool
}

func newColumnMatches(in *Input, lead int, names []string) *columnMatches {
	return &columnMatches{in: in, lead: lead, names: names, lacking: map[int]int{}}
}

// match returns where each column is among a file's names, or -1.
func (m *columnMatches) match(file int, names []string) []int {
	places, found := placesByName(m.names, names), 0
	for column, place := range places {
		if place < 0 {
			m.lacking[column] = file
		} else {
			found++
		}
	}
	if files := m.in.source.Files; found < len(names) && !m.warned {
		m.warned = true
		m.in.warnings = append(m.in.warnings, fmt.Sprintf("left out the columns of %s that %s does not have", files[file].Name, files[m.lead].Name))
	}
	return places
}

// placesByName is placesOf for formats in which an empty name is a name like any other.
func placesByName(columns, names []string) []int {
	marked := func(names []string) (all []string) {
		for _, name := range names {
			all = append(all, "."+name)
		}
		return all
	}
	return placesOf(marked(columns), marked(names))
}

// check returns an error if some file lacks one of the columns.
func (m *columnMatches) check(columns []int) error {
	for _, column := range columns {
		if file, lacks := m.lacking[column]; lacks {
			files := m.in.source.Files
			return fmt.Errorf("%s has no column %s, which %s has", files[file].Name, excerpt(m.names[column]), files[m.lead].Name)
		}
	}
	return nil
}
