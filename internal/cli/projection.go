package cli

import (
	"context"

	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/table"
)

// widestNamed is the most sparse columns whose names a projection keeps.
const widestNamed = 1 << 20

// componentFlags are those that pca and ica share.
type componentFlags struct {
	options decompose.Options
	id      *string
	seed    *uint64
	keep    modelFlags
}

func (r *run) componentFlags(measure string) *componentFlags {
	f := &componentFlags{options: decompose.Options{Iterations: decompose.DefaultIterations, Tolerance: decompose.DefaultTolerance}}
	intFlag(r.flags, &f.options.K, "k", 1, "find `N` components (default: all)")
	r.scaleFlag(&f.options.Scale)
	f.id, f.keep, f.seed = r.idFlag(), r.modelFlags(), r.seedFlag()
	r.loopFlags(&f.options.Iterations, &f.options.Tolerance, measure)
	return f
}

func (f *componentFlags) read(ctx context.Context, r *run) (*table.Input, table.Data, error) {
	f.options.Seed, f.options.Tolerance = *f.seed, exactlyZero(f.options.Tolerance)
	in, err := r.openTable(ctx)
	if err != nil {
		return nil, table.Data{}, err
	}
	data, err := r.readListedPoints(ctx, in, *f.id, widestNamed)
	return in, data, err
}

func predictComponents(ctx context.Context, _ *run, p *decompose.Projection, open opener) (table.Result, error) {
	data, err := readForListed(ctx, open, p.Columns)
	if err != nil {
		return table.Result{}, err
	}
	return p.Predict(data)
}
