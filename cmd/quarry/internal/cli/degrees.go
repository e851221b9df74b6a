package cli

import (
	"context"

	"github.com/dustin/go-humanize"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "degrees",
		group:   graphs,
		meaning: "Count the nodes of a graph by their number of edges",
		about: `The first two columns are the source and the target of an edge; a repeated edge counts once.
The result has degree, lowest first, with the number of nodes that have so many edges in, and
the number that have so many out. With --undirected, both count a node's distinct neighbours.`,
		memory:   "nothing has to fit.",
		examples: []string{"quarry degrees examples/roads.csv"},
		define:   defineDegrees,
	})
}

func defineDegrees(r *run) func(context.Context) error {
	var options graph.DegreesOptions
	r.undirectedFlag(&options.Undirected)
	flags := r.edgeFlags()
	flags.nodes = r.nodesFlag()
	return func(ctx context.Context) error {
		edges, nodes, err := flags.read(ctx, r)
		if err != nil {
			return err
		}
		options.Nodes = nodes
		found, err := graph.Degrees(ctx, edges, options)
		if err != nil {
			return err
		}
		r.sayGraphSize(found.Size, "Merged")
		r.find("Among %s, the highest degree is %s.", count(found.Nodes, "node"), humanize.Comma(found.Counts[len(found.Counts)-1].Degree))
		r.drawDegrees(found, options.Undirected)
		fields := []table.Field{{Name: "degree", Kind: table.Int}, {Name: "in", Kind: table.Int}, {Name: "out", Kind: table.Int}}
		return r.emit(ctx, table.NewResult(r.session, fields, len(found.Counts), func(i int, row *table.Row) {
			row.Int(found.Counts[i].Degree).Int(found.Counts[i].In).Int(found.Counts[i].Out)
		}))
	}
}
