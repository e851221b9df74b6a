package learn

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// WithLabel returns a request that also asks for a column as the label: a value, or else a class.
func WithLabel(request table.Request, column int, regress bool) table.Request {
	if regress && !request.Sparse {
		request.Numbers = append(request.Numbers, column)
	} else {
		request.Labels = append(request.Labels, column)
	}
	return request
}

// InputColumns names the columns that the encoder reads. The last is the label.
func (e *Encoder) InputColumns() []string {
	return slices.Concat(e.Numbers, e.textColumns(), []string{e.Label})
}

// ReadRows is [model.Model.ReadRows] for a model that has this encoder.
func (e *Encoder) ReadRows(ctx context.Context, source model.Source) (table.Data, error) {
	in, err := source.Table(ctx, e.InputColumns()...)
	if err != nil {
		return table.Data{}, err
	}
	return e.Read(ctx, in, table.Request{KeepMissing: true, Original: true, Unnumbered: true}, false)
}

// Read reads the encoder's features from another table, and its label if that is wanted, for
// [Table] or [Evaluate]. The request says how, and names no columns.
func (e *Encoder) Read(ctx context.Context, in *table.Input, request table.Request, labelled bool) (table.Data, error) {
	request.Sparse = e.Sparse
	if e.Sparse != in.Sparse() {
		return table.Data{}, fmt.Errorf("%s and the training table must both be sparse, or both have named columns", in.Report().Description)
	}
	names := e.InputColumns()
	if !labelled {
		names = names[:len(names)-1]
	}
	columns, err := in.Match(names)
	if err != nil {
		return table.Data{}, err
	}
	in.Adopt(e.Schema)
	if slices.ContainsFunc(e.Classes, number.IsMissing) {
		in.Adopt(column.Schema{{Name: e.Label, Notation: column.Notation{Literal: true}}})
	}
	if e.Fills && !e.Sparse {
		request.Optional = e.optional(columns)
	}
	nameOf, all := map[int]string{}, in.Columns()
	for at, i := range columns {
		nameOf[i] = names[at]
		switch {
		case at < len(e.Numbers):
			request.Numbers = append(request.Numbers, i)
		case labelled && at == len(names)-1:
			request = WithLabel(request, i, e.Regress)
		case all[i].Numeric && names[at] != e.Document:
			request.Labels = append(request.Labels, i)
		default:
			request.Text = append(request.Text, i)
		}
	}
	data, err := in.Read(ctx, request)
	data.Numbers, data.Text = nil, nil
	for _, i := range request.Numbers {
		data.Numbers = append(data.Numbers, nameOf[i])
	}
	for _, i := range slices.Concat(request.Text, request.Labels) {
		data.Text = append(data.Text, nameOf[i])
	}
	return data, err
}

// optional returns those of the input columns whose missing cells the encoder can fill.
func (e *Encoder) optional(columns []int) []int {
	features := columns[:len(e.Numbers)+len(e.textColumns())]
	switch {
	case len(features) == 1 && e.Document != "":
		return nil
	case len(e.Means) == 0:
		return features[len(e.Numbers):]
	}
	return features
}
