// Package projection has the flags and figures that pca and ica share.
package projection

import (
	"context"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/points"
	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/table"
)

// widestNamed is the most sparse columns whose names a projection keeps.
const widestNamed = 1 << 20

// Flags are those that pca and ica share.
type Flags struct {
	points.Flags
	Options decompose.Options
}

func NewFlags(r *frame.Run, measure string) *Flags {
	f := &Flags{Options: decompose.Options{Iterations: decompose.DefaultIterations, Tolerance: decompose.DefaultTolerance}}
	frame.IntFlag(r.Flags, &f.Options.K, "k", 1, "find `N` components (default: all)")
	f.Flags = points.NewFlags(r, &f.Options.Scale, &f.Options.Seed, widestNamed)
	r.LoopFlags(&f.Options.Iterations, &f.Options.Tolerance, measure)
	return f
}

func Predict(ctx context.Context, r *frame.Run, p *decompose.Projection) (table.Result, error) {
	return points.Predict(ctx, r, p.Columns, p.Predict)
}
