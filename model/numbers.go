package model

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// ReadNumbers is [Model.ReadRows] for a model of the named numeric columns.
// A model without names learnt from sparse rows. Missing numbers take the means, if there are any.
func ReadNumbers(ctx context.Context, source Source, names []string, schema column.Schema, means []float64) (table.Data, error) {
	in, err := source.Table(ctx, names...)
	if err != nil {
		return table.Data{}, err
	}
	in.Adopt(schema)
	oneBased := in.Sparse() && table.CountsFromOne(names)
	request := table.Request{Sparse: oneBased || len(names) == 0, KeepMissing: true, Original: true, Unnumbered: true}
	if !request.Sparse {
		request.Numbers, err = in.Match(names)
	} else if !in.Sparse() {
		err = fmt.Errorf("the model learnt from sparse rows, and %s has none", in.Report().Description)
	}
	if err != nil {
		return table.Data{}, err
	}
	if len(means) > 0 {
		request.Optional = request.Numbers
	}
	data, err := in.Read(ctx, request)
	if err != nil {
		return data, err
	}
	if !oneBased {
		return table.Fill(data, means), nil
	}
	return table.WithoutColumnZero(data), nil
}
