package table

import (
	"context"
	"errors"
	"strings"

	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
)

// A cellSearch asks for the first cells of each text column that have a value.
type cellSearch struct {
	Limit int
	// Notations, if there are any, limit the search to the cells that they cannot read.
	Notations []column.Notation
}

func (s *cellSearch) wants(j int, cell string) bool {
	if cell == "" || len(s.Notations) == 0 {
		return cell != ""
	}
	_, status := s.Notations[j].Parse(view.Bytes(cell))
	return status != column.Valid && status != column.Missing
}

// UnreadableCells returns, for each of some columns, its first n cells that are neither quantities nor missing. That takes a pass.
func (in *Input) UnreadableCells(ctx context.Context, columns []int, n int) ([][]string, error) {
	search := cellSearch{Limit: n}
	for _, i := range columns {
		search.Notations = append(search.Notations, in.columns[i].Notation)
	}
	return in.firstCells(ctx, columns, search)
}

var errEnoughCells = errors.New("enough cells have been found")

// firstCells makes a reading of its own, which the report does not count.
func (in *Input) firstCells(ctx context.Context, columns []int, search cellSearch) ([][]string, error) {
	reading := in.readingFor(Request{Labels: columns, KeepMissing: true, Unnumbered: true})
	in.readings = in.readings[:len(in.readings)-1]
	reading.SkipBadRows = true
	rows, err := in.reader(ctx, reading)
	if err != nil {
		return nil, err
	}
	cells := make([][]string, len(columns))
	full := 0
	err = cellSearchJob.Apply(exportJob.Apply(rows.Blocks, mr.None{}), search).Each(ctx, func(blocks []Block) error {
		for _, b := range blocks {
			for j, found := range b.Text {
				for _, cell := range found[:min(len(found), search.Limit-len(cells[j]))] {
					cells[j] = append(cells[j], strings.Clone(cell))
					if len(cells[j]) == search.Limit {
						full++
					}
				}
			}
		}
		if full == len(cells) {
			return errEnoughCells
		}
		return nil
	})
	if errors.Is(err, errEnoughCells) {
		err = nil
	}
	return cells, err
}

// cellSearchJob gives blocks whose text columns hold only the cells that were found.
var cellSearchJob = mr.Define("find-cells", func(search cellSearch, blocks mr.Flow[Block]) mr.Flow[Block] {
	return mr.MapPartitions(blocks, func(_ *mr.Task, in mr.In[Block], out *mr.Out[Block]) error {
		taken := map[int]int{}
		for b := range in.Records() {
			found := Block{Text: make([][]string, len(b.Text))}
			for j, cells := range b.Text {
				for _, cell := range cells {
					if search.wants(j, cell) && taken[j] < search.Limit {
						found.Text[j] = append(found.Text[j], cell)
						taken[j]++
						found.Len++
					}
				}
			}
			if found.Len > 0 {
				out.Emit(found)
			}
		}
		return nil
	})
})
