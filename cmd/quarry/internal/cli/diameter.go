package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "diameter",
		group:   graphs,
		meaning: "Count the pairs of nodes within each number of hops",
		about: `The first two columns are the source and the target of an edge. The result has hops, from 0, and
pairs: the ordered pairs of nodes with a path of at most that many hops, a node and itself
included. The effective diameter is the number of hops that covers 90% of the connected pairs.

The counts are exact up to 15,000 nodes. Larger graphs are counted with sketches, and the summary
states their error. Each hop takes a pass.`,
		memory:   "two sketches for each node (256 bytes, or 60 MB in all if that is more); the edges may spill.",
		examples: []string{"quarry diameter examples/roads.csv --undirected"},
		define:   defineDiameter,
	})
}

func defineDiameter(r *run) func(context.Context) error {
	options := graph.DiameterOptions{Iterations: graph.DefaultIterations}
	r.undirectedFlag(&options.Undirected)
	intFlag(r.flags, &options.SketchBits, "sketch-bits", graph.MinSketchBits, "give each node's sketch `N` bits; four times as many halve the error")
	intFlag(r.flags, &options.Iterations, "iterations", 1, "follow at most `N` hops")
	flags := r.edgeFlags()
	r.seedFlag(&options.Seed)
	return func(ctx context.Context) error {
		if options.SketchBits > graph.MaxSketchBits {
			return usagef("--sketch-bits can be at most %d", graph.MaxSketchBits)
		}
		edges, _, err := flags.read(ctx, r)
		if err != nil {
			return err
		}
		plot, err := graph.Diameter(ctx, edges, options)
		if _, tooLarge := errors.AsType[*mr.MemoryError](err); tooLarge {
			return fmt.Errorf("%w (--sketch-bits sets their size)", err)
		} else if err != nil {
			return err
		}
		r.sayHopPlot(plot)
		r.drawHops(plot)
		fields := []table.Field{{Name: "hops", Kind: table.Int}, {Name: "pairs", Kind: table.Int}}
		return r.emit(ctx, table.NewResult(r.session, fields, len(plot.Pairs), func(hops int, row *table.Row) {
			row.Int(int64(hops)).Int(plot.Pairs[hops])
		}))
	}
}

func (r *run) sayHopPlot(plot *graph.DiameterResult) {
	r.sayGraphSize(plot.Size, "Merged")
	record(r, "effective_diameter", plot.EffectiveDiameter())
	record(r, "diameter", len(plot.Pairs)-1)
	record(r, "relative_error", plot.RelativeError)
	bound := "at least "
	if plot.RelativeError == 0 && plot.Converged {
		bound = ""
	}
	r.find("The effective diameter is %.2f, and the diameter is %s%d.", plot.EffectiveDiameter(), bound, len(plot.Pairs)-1)
	if plot.RelativeError == 0 {
		r.say("The counts are exact.")
	} else {
		r.say("The counts come from sketches of %s, with a standard error of up to %.1f%%.", count(plot.SketchBits, "bit"), 100*plot.RelativeError)
	}
	r.sayWhyStopped(plot.Iterations, plot.Converged)
}
