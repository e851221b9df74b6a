package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/internal/number"
)

// A Request says which columns to read, by their indices in [Input.Columns].
type Request struct {
	// Block.Text holds the Text columns and then the Labels. In Text only an empty cell is
	// missing; in Numbers and Labels so are NA, NaN, null and the like.
	Numbers, Text, Labels []int
	// Sparse asks for the numbers of a sparse table.
	Sparse bool
	// KeepMissing keeps the rows that have a missing value, which are otherwise left out and counted.
	KeepMissing bool
	// Original asks for every column as it stands, too.
	Original bool
	// Unnumbered promises that the job never calls [Block.Row], which may spare a scan.
	Unnumbered bool
}

// A reading is a request with what tasks need to know in order to meet it.
type reading struct {
	Request
	ID          int64
	Names       []string       // of all the columns
	Styles      []number.Style // of all the columns
	Fields      []Field        // of Block.Original
	SkipBadRows bool
}

// Read returns the rows. They are parsed by the tasks of whichever job uses them, so
// that is when a fault in them is reported.
func (in *Input) Read(ctx context.Context, request Request) (Data, error) {
	if err := in.check(request); err != nil {
		return Data{}, err
	}
	r := reading{Request: request, ID: in.newReading(), Names: in.columnNames(), SkipBadRows: in.options.SkipBadRows}
	text := slices.Concat(request.Text, request.Labels)
	for _, c := range in.columns {
		r.Styles = append(r.Styles, c.style)
		if request.Original {
			r.Fields = append(r.Fields, Field{c.Name, c.kind})
		}
	}
	data := Data{Sparse: request.Sparse, Width: len(request.Numbers), Original: r.Fields}
	for _, i := range request.Numbers {
		data.Numbers = append(data.Numbers, r.Names[i])
	}
	for _, i := range text {
		data.Text = append(data.Text, r.Names[i])
		if request.Original && r.Fields[i].Kind == Numeral {
			r.Fields[i].Kind = Text // Ids and labels are strings in every format.
		}
	}
	in.requests = append(in.requests, request)
	if err := in.reader(ctx, r, &data); err != nil {
		return Data{}, err
	}
	return data, nil
}

func (in *Input) check(request Request) error {
	for _, i := range slices.Concat(request.Numbers, request.Text, request.Labels) {
		if i < 0 || i >= len(in.columns) {
			return fmt.Errorf("%s has no column with index %d", in.name(), i)
		}
		if in.columns[i].empty && !request.KeepMissing {
			return fmt.Errorf("%s: %w, since column %s is empty in all of them", in.name(), ErrNoRows, excerpt(in.columns[i].Name))
		}
	}
	for _, i := range request.Numbers {
		if err := in.columns[i].unreadable; err != nil {
			return fmt.Errorf("%s, column %q: %w", in.name(), in.columns[i].Name, err)
		}
	}
	if request.Sparse && !in.sparse {
		return fmt.Errorf("%s is not a sparse table", in.name())
	}
	return nil
}
