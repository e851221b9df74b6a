// Package clustering has the flags, result and figures that kmeans, gmm and canopy share.
package clustering

import (
	"context"
	"errors"
	"fmt"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/table"
)

// ReadStart reads the starting centres that --init names.
func ReadStart(ctx context.Context, r *frame.Run, path string, data table.Data) ([][]float64, error) {
	// The layout is the file's own, as it is often an earlier result.
	options := table.Options{Named: data.Numbers, Decimal: r.TableOptions.Decimal, SkipBadRows: r.TableOptions.SkipBadRows, DropMissing: true, Stdin: r.Stdin()}
	in, err := table.Open(ctx, r.Session, []string{path}, options)
	if err != nil {
		return nil, fmt.Errorf("--init: %w", err)
	}
	centres, err := cluster.ReadCentres(ctx, in, data)
	if _, ok := errors.AsType[cluster.CentreColumnsError](err); ok {
		return nil, fmt.Errorf("--init: %w", err)
	}
	if errors.Is(err, cluster.ErrNoCentres) {
		return nil, fmt.Errorf("--init: %s has no rows", path)
	}
	return centres, err
}

// SayStarts says how many starts were tried, and on how many rows if not on all.
func SayStarts(r *frame.Run, starts, sampled int, rows int64) {
	frame.Record(r, "restarts", starts)
	if starts > 1 && int64(sampled) < rows {
		r.Say("Kept the best of %d starts, tried on a sample of %s.", starts, frame.Count(sampled, "row"))
	} else if starts > 1 {
		r.Say("Kept the best of %d starts.", starts)
	}
}

// WriteClusters writes each cluster's number, size and centre.
func WriteClusters(ctx context.Context, r *frame.Run, found *cluster.Clustering) error {
	if found.Dominant != "" {
		r.Warn(fmt.Sprintf("column %q has nearly all of the variance, so the others hardly count; --scale weighs them alike", found.Dominant))
	}
	return r.WriteResult(ctx, found.Table(r.Session))
}
