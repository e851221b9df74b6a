package decompose

import (
	"context"

	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/table"
)

// ReadRows implements [model.Model].
func (p *Projection) ReadRows(ctx context.Context, source model.Source) (table.Data, error) {
	return model.ReadNumbers(ctx, source, p.Columns, p.Schema, p.Mean)
}

// Apply implements [model.Model].
func (p *Projection) Apply(_ context.Context, rows table.Data) (table.Result, error) {
	return p.Predict(rows)
}
