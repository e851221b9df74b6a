package tricluster

import (
	"context"

	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/density"
	"github.com/quarry/quarry/tricluster/internal/pick"
)

// pick chooses the first rows, each for the most tuples not yet covered × density. With
// [Options.Refine], the dense boxes around them then take the place of all the triclusters.
func (r *Result) pick(ctx context.Context, index *density.Index, filter box.Filter) (err error) {
	if r.options.Pick == 0 || r.boxes.Len == 0 {
		return nil
	}
	var picks []pick.Pick
	if r.options.Refine {
		picks, err = r.refine(ctx, index, filter)
	} else {
		picks, err = pick.Greedy(ctx, index, r.boxes, r.input.Len, r.options.Pick)
	}
	var covered int64
	for _, p := range picks {
		r.picks = append(r.picks, p.Box)
		covered += int64(p.Added)
	}
	r.Picked, r.PickedCoverage = len(picks), float64(covered)/float64(r.input.Len)
	return err
}

func (r *Result) refine(ctx context.Context, index *density.Index, filter box.Filter) (picks []pick.Pick, err error) {
	if r.input.Valued {
		if index, err = r.fullIndex(ctx); err != nil {
			return nil, err
		}
	}
	picks, err = pick.Refined(ctx, index, r.boxes, r.input.Len, r.options.Pick, pick.Rules{Filter: filter, Delta: r.options.Delta})
	if err != nil {
		return nil, err
	}
	r.sets, r.boxes, err = pick.Collect(ctx, r.input, index.Sets, r.boxes, picks)
	return picks, err
}

// fullIndex returns an index of the tuples, with their values if they have any. It is built when it
// is first needed, so that a plain listing has its memory.
func (r *Result) fullIndex(ctx context.Context) (_ *density.Index, err error) {
	if r.index == nil {
		build := density.BuildIndex
		if r.input.Valued {
			build = density.BuildValuedIndex
		}
		if r.index, err = build(ctx, r.input); err != nil {
			return nil, err
		}
		r.input.OnRelease(func() { r.index.Release(r.input.Session) })
	}
	r.index.Sets, err = r.sets.Broadcast(ctx)
	return r.index, err
}
