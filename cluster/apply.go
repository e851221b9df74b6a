package cluster

import (
	"context"

	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/table"
)

// ReadRows implements [model.Model].
func (s *Space) ReadRows(ctx context.Context, source model.Source) (table.Data, error) {
	return model.ReadNumbers(ctx, source, s.Columns, s.Schema, s.ColumnMeans)
}

// Apply implements [model.Model].
func (m *Model) Apply(_ context.Context, rows table.Data) (table.Result, error) {
	return m.Predict(rows)
}

// Apply implements [model.Model].
func (m *Mixture) Apply(_ context.Context, rows table.Data) (table.Result, error) {
	return m.Predict(rows)
}
