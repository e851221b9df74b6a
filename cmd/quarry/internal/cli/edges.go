package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/table"
)

// backlinksColumns are those of the result of backlinks.
var backlinksColumns = []string{"target", "count", "sources"}

// edgeFlags say how a graph command reads its edges.
type edgeFlags struct {
	weight, nodes *string
	backlinks     bool
}

// edgeFlags declares --backlinks. A command may add the weight and the nodes.
func (r *run) edgeFlags() *edgeFlags {
	flags := &edgeFlags{weight: new(string), nodes: new(string)}
	r.flags.BoolVar(&flags.backlinks, "backlinks", false, "the input is a result of quarry backlinks, with target and sources")
	return flags
}

func (r *run) nodesFlag() *string {
	return r.inputFlag("nodes", "add the nodes in the first column of `FILE`, which need have no edge")
}

func (r *run) undirectedFlag(value *bool) {
	r.flags.BoolVar(value, "undirected", false, "take each edge both ways")
}

// read returns the edges, and the further nodes if there are any.
func (f *edgeFlags) read(ctx context.Context, r *run) (edges table.Data, nodes *table.Data, err error) {
	if f.backlinks {
		edges, err = r.readBacklinks(ctx)
	} else {
		edges, err = r.readEdges(ctx, *f.weight)
	}
	if err != nil || *f.nodes == "" {
		return edges, nil, err
	}
	in, err := r.openOther(ctx, []string{*f.nodes}, r.readOptions())
	if err != nil {
		return edges, nil, err
	}
	first := max(0, slices.IndexFunc(in.Columns(), func(c table.InputColumn) bool { return !c.RowNames }))
	listed, err := in.Read(ctx, table.Request{Text: []int{first}, Unnumbered: true})
	return edges, &listed, err
}

func (r *run) readEdges(ctx context.Context, weightColumn string) (table.Data, error) {
	in, err := r.openTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	weight, err := findColumn(in, "weight", weightColumn)
	if err != nil {
		return table.Data{}, err
	}
	chosen, err := r.chosenColumns(in, weight...)
	if err != nil {
		return table.Data{}, err
	}
	if r.columns == "" && slices.Equal(columnNames(in, chosen), backlinksColumns) {
		return table.Data{}, fmt.Errorf("%s is a result of quarry backlinks, not a list of edges; --backlinks reads it", in.Report().Description)
	}
	return r.readPairs(ctx, in, chosen, weight, "source", "target")
}

// readPairs reads the first two of the chosen columns as ids with the given roles, and a weight if there is one.
func (r *run) readPairs(ctx context.Context, in *table.Input, chosen, weight []int, first, second string) (table.Data, error) {
	names := columnNames(in, chosen)
	if r.columns != "" && len(chosen) != 2 {
		return table.Data{}, usagef("--columns takes a %s and a %s, and %s gives %s", first, second, r.columns, count(len(chosen), "column"))
	}
	if len(chosen) < 2 {
		return table.Data{}, fmt.Errorf("%s has %s to use, and a %s and a %s are needed; --delimiter sets what is between them",
			in.Report().Description, count(len(chosen), "column"), first, second)
	}
	if r.say("Used %s as the %s and %s as the %s.", names[0], first, names[1], second); len(names) > 2 {
		r.say("Left out: %s.", listed(names[2:]))
	}
	return in.Read(ctx, table.Request{Text: chosen[:2], Numbers: weight, Unnumbered: len(weight) == 0})
}

func (r *run) readBacklinks(ctx context.Context) (table.Data, error) {
	for _, other := range []string{"weight", "columns", "ignore"} {
		if err := r.exclusive("backlinks", other); err != nil {
			return table.Data{}, err
		}
	}
	in, err := r.openTable(ctx, backlinksColumns...)
	if err != nil {
		return table.Data{}, err
	}
	columns, err := in.Match([]string{"target", "sources"})
	if err != nil {
		return table.Data{}, err
	}
	backlinks, err := in.Read(ctx, table.Request{Text: columns})
	if err != nil {
		return table.Data{}, err
	}
	return graph.FromBacklinks(backlinks)
}

// sayGraphSize records a graph's size, and says what became of its repeated edges.
func (r *run) sayGraphSize(size graph.Size, duplicatesWere string) {
	record(r, "nodes", size.Nodes)
	record(r, "edges", size.Edges)
	record(r, "duplicates", size.Duplicates)
	r.say("The graph has %s and %s.", count(size.Nodes, "node"), count(size.Edges, "edge"))
	if size.Duplicates > 0 {
		r.say("%s %s.", duplicatesWere, count(size.Duplicates, "repeated edge"))
	}
}
