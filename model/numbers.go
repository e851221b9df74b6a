package model

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/table"
)

// ReadNumbers is [Model.ReadRows] for a model of the named numeric columns.
// A model without names learnt from sparse rows.
func ReadNumbers(ctx context.Context, source Source, names []string) (table.Data, error) {
	in, err := source.Table(ctx, names...)
	if err != nil {
		return table.Data{}, err
	}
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
	data, err := in.Read(ctx, request)
	if err != nil || !oneBased {
		return data, err
	}
	return table.WithoutColumnZero(data), nil
}
