package cli

import (
	"context"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "pagerank",
		group:   graphs,
		meaning: "Rank the nodes of a graph by the links into them",
		about: `The first two columns are the source and the target of an edge, and any text is an id. A rank is
the share of its time that a random walk spends at a node. The walk restarts at a node with no way
out, so the ranks sum to 1. The result has node and rank, highest first, and ties go by id.`,
		memory: "32 bytes for each node; the edges may spill.",
		examples: []string{
			"quarry pagerank examples/roads.csv --top 5",
			"quarry pagerank examples/roads.csv --undirected --weight lorries --from harbour --nodes examples/places.csv",
		},
		define: definePageRank,
	})
}

func definePageRank(r *run) func(context.Context) error {
	options := graph.PageRankOptions{Damping: graph.DefaultDamping, Iterations: graph.DefaultIterations, Tolerance: graph.DefaultTolerance}
	chance := interval{"above 0 and under 1", func(x float64) bool { return x > 0 && x < 1 }}
	floatFlag(r.flags, &options.Damping, "damping", chance, "the chance `D` of following an edge rather than restarting")
	r.undirectedFlag(&options.Undirected)
	r.flags.BoolVar(&options.KeepDuplicates, "keep-duplicates", false, "let an edge count as often as it is listed")
	r.flags.StringArrayVar(&options.From, "from", nil, "restart only at `NODE`, to rank by nearness to it; may be repeated")
	flags := r.edgeFlags()
	flags.weight = r.columnFlag("weight", "follow edges in proportion to `COLUMN`; the weights of a repeated edge add up")
	flags.nodes = r.nodesFlag()
	r.loopFlags(&options.Iterations, &options.Tolerance, "the L1 change of the ranks")
	return func(ctx context.Context) error {
		edges, nodes, err := flags.read(ctx, r)
		if err != nil {
			return err
		}
		options.Nodes = nodes
		ranking, err := graph.PageRank(ctx, edges, options)
		if err != nil {
			return err
		}
		r.sayRanking(ranking, options.KeepDuplicates, edges.Width > 0)
		r.drawRanking(ranking)
		ranks, err := ranking.Top(ctx, r.rowsWantedOrListed())
		if err != nil {
			return err
		}
		return r.emit(ctx, table.Result{
			Fields:  []table.Field{{Name: "node", Kind: table.Text}, {Name: "rank", Kind: table.Float}},
			Batches: rankRows.Apply(ranks, mr.None{}),
		})
	}
}

func (r *run) sayRanking(ranking *graph.PageRankResult, keptDuplicates, weighted bool) {
	switch {
	case keptDuplicates:
		r.sayGraphSize(ranking.Size, "Kept")
	case weighted:
		r.sayGraphSize(ranking.Size, "Added in the weight of")
	default:
		r.sayGraphSize(ranking.Size, "Merged")
	}
	if record(r, "sinks", ranking.Sinks); ranking.Sinks > 0 {
		r.say("The walk restarts at %s with no way out.", count(ranking.Sinks, "node"))
	}
	residual := ranking.Residuals[len(ranking.Residuals)-1]
	record(r, "residual", residual)
	r.sayWhyStopped(len(ranking.Residuals), ranking.Converged)
	r.say("The last pass changed the ranks by %.2g in all.", residual)
}

var rankRows = mr.Define("pagerank.rows", func(_ mr.None, ranks mr.Flow[graph.Rank]) mr.Flow[table.Batch] {
	return table.Tabulate(ranks, func(_ *mr.Task, rank graph.Rank, row *table.Row) { row.Text(rank.Node).Float(rank.Rank) })
})
