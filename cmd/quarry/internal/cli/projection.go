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
	pointFlags
	options decompose.Options
}

func (r *run) componentFlags(measure string) *componentFlags {
	f := &componentFlags{options: decompose.Options{Iterations: decompose.DefaultIterations, Tolerance: decompose.DefaultTolerance}}
	intFlag(r.flags, &f.options.K, "k", 1, "find `N` components (default: all)")
	f.pointFlags = r.pointFlags(&f.options.Scale, &f.options.Seed, widestNamed)
	r.loopFlags(&f.options.Iterations, &f.options.Tolerance, measure)
	return f
}

func predictComponents(ctx context.Context, r *run, p *decompose.Projection) (table.Result, error) {
	return r.predictPoints(ctx, p.Columns, p.Predict)
}
