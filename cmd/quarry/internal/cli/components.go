package cli

import (
	"context"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "components",
		group:   graphs,
		meaning: "Find the parts of a graph that edges connect",
		about: `The first two columns are the ends of an edge, and any text is an id. Direction does not matter.
The result has node and component, in order of node. A component is named after its first id:
whole numbers go by value, and before other text.`,
		memory:   "16 bytes for each node, and 4 more for each worker; the edges may spill.",
		examples: []string{"quarry components examples/roads.csv --nodes examples/places.csv"},
		define:   defineComponents,
	})
}

func defineComponents(r *run) func(context.Context) error {
	flags := r.edgeFlags()
	flags.nodes = r.nodesFlag()
	// It changes nothing, but scripts can then pass it to every graph command.
	r.undirectedFlag(new(bool))
	r.flags.Lookup("undirected").Hidden = true
	return func(ctx context.Context) error {
		edges, nodes, err := flags.read(ctx, r)
		if err != nil {
			return err
		}
		found, err := graph.Components(ctx, edges, graph.ComponentsOptions{Nodes: nodes})
		if err != nil {
			return err
		}
		record(r, "nodes", found.Nodes)
		record(r, "components", found.Components)
		record(r, "largest", found.Largest)
		r.find("Found %s among %s; the largest has %s.", count(found.Components, "component"), count(found.Nodes, "node"), count(found.Largest, "node"))
		r.drawComponentSizes(found)
		members, err := found.Members(ctx, r.rowsWantedOrListed())
		if err != nil {
			return err
		}
		return r.emit(ctx, table.Result{
			Fields:  []table.Field{{Name: "node", Kind: table.Text}, {Name: "component", Kind: table.Text}},
			Batches: memberRows.Apply(members, mr.None{}),
		})
	}
}

var memberRows = mr.Define("components.rows", func(_ mr.None, members mr.Flow[graph.Member]) mr.Flow[table.Batch] {
	return table.Tabulate(members, func(_ *mr.Task, m graph.Member, row *table.Row) { row.Text(m.Node).Text(m.Component) })
})
