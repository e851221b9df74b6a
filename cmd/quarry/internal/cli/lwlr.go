package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/regress"
)

func init() {
	register(command{
		name:    "lwlr",
		group:   learning,
		meaning: "Predict by locally weighted linear regression",
		about: `Fits a line around each query, to rows weighted by exp(−d²/2T²) at a distance d from it. The
result is the rows of --query (or else of --test, or of the input) with prediction. A query
that has too few rows within reach gets a wider bandwidth. Time grows with rows × queries.`,
		memory: "the queries. The rows are cached, and spill.",
		examples: []string{
			"quarry lwlr examples/curing.csv --label strength --query examples/curing-days.csv",
			"quarry lwlr examples/curing.csv --label strength --bandwidth 4 --folds 5 --top 0",
		},
		define: defineLwlr,
	})
}

func defineLwlr(r *run) func(context.Context) error {
	s := r.supervisedFlags()
	queries := r.inputFlag("query", "predict the rows of `FILE`")
	var options regress.LocalOptions
	floatFlag(r.flags, &options.Bandwidth, "bandwidth", positive, "the distance `T` over which weights fall off (default: by cross-validation)")
	return func(ctx context.Context) error {
		examples, err := s.read(ctx, valueLabel)
		if err != nil {
			return err
		}
		options.Scale = s.scale
		m, err := fitAndTest(ctx, s, examples, func(e learn.Examples) (*regress.Local, error) { return regress.LocallyWeighted(ctx, e, options) })
		if err != nil {
			return withTermsHint(err)
		}
		defer m.Release()
		record(r, "bandwidth", m.Bandwidth)
		if !r.given("bandwidth") {
			r.say("Chose a bandwidth of %.4g by leave-one-out cross-validation.", m.Bandwidth)
		}
		in := cmp.Or(s.testIn, s.in)
		if *queries != "" {
			if in, err = r.openFor(ctx, *queries, &m.Encoder); err != nil {
				return err
			}
		}
		result, err := r.predictions(ctx, m, in)
		if err != nil {
			return err
		}
		if record(r, "widened", m.Widened); m.Widened > 0 {
			r.warn(fmt.Sprintf("widened the bandwidth for %s with too few rows within reach", count(m.Widened, "query")))
		}
		if err := r.drawCurve(ctx, m, examples); err != nil {
			return err
		}
		return r.emit(ctx, result)
	}
}
