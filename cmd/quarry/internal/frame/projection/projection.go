// Package projection has the flags and figures that pca and ica share.
package projection

import (
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/points"
	"github.com/quarry/quarry/decompose"
)

// Flags are those that pca and ica share.
type Flags struct {
	points.Flags
	Options decompose.Options
}

// NewFlags declares the flags. The measure is what --tolerance applies to.
func NewFlags(r *frame.Run, measure string) *Flags {
	f := &Flags{Options: decompose.Options{Iterations: decompose.DefaultIterations, Tolerance: decompose.DefaultTolerance}}
	frame.IntFlag(r.Flags, &f.Options.K, "k", 1, "find `N` components (default: all)")
	f.Flags = points.NewFlags(r, &f.Options.Scale, &f.Options.Seed, decompose.MaxNamedWidth)
	r.LoopFlags(&f.Options.Iterations, &f.Options.Tolerance, measure)
	return f
}
