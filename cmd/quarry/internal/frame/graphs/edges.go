// Package graphs has the flags and input of commands that read edges.
package graphs

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/table"
)

// backlinksColumns are those of the result of backlinks.
var backlinksColumns = []string{"target", "count", "sources"}

// EdgeFlags say how a graph command reads its edges.
type EdgeFlags struct {
	Weight, Nodes *string
	backlinks     bool
}

// NewEdgeFlags declares --backlinks. A command may add the weight and the nodes.
func NewEdgeFlags(r *frame.Run) *EdgeFlags {
	flags := &EdgeFlags{Weight: new(string), Nodes: new(string)}
	r.Flags.BoolVar(&flags.backlinks, "backlinks", false, "the input is a result of quarry backlinks, with target and sources")
	r.SplitFlag()
	return flags
}

func NodesFlag(r *frame.Run) *string {
	return r.InputFlag("nodes", "add the nodes in the first column of `FILE`, which need have no edge")
}

func UndirectedFlag(r *frame.Run, value *bool) {
	r.Flags.BoolVar(value, "undirected", false, "take each edge both ways")
}

// Read returns the edges, and the further nodes if there are any.
func (f *EdgeFlags) Read(ctx context.Context, r *frame.Run) (edges table.Data, nodes *table.Data, err error) {
	if f.backlinks {
		edges, err = readBacklinks(ctx, r)
	} else {
		edges, err = ReadEdges(ctx, r, *f.Weight)
	}
	if err != nil {
		return edges, nil, err
	}
	if *f.Nodes == "" {
		return edges, r.Table.DeclaredNodes(), nil
	}
	options := r.ReadOptions()
	options.Split = nil // It names columns of the edges.
	in, err := r.OpenOther(ctx, []string{*f.Nodes}, options)
	if err != nil {
		return edges, nil, err
	}
	first := max(0, slices.IndexFunc(in.Columns(), func(c table.InputColumn) bool { return !c.RowNames }))
	listed, err := in.Read(ctx, table.Request{Text: []int{first}, Unnumbered: true})
	return edges, &listed, err
}

func ReadEdges(ctx context.Context, r *frame.Run, weightColumn string) (table.Data, error) {
	in, err := r.OpenTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	weight, err := frame.FindColumn(in, "weight", weightColumn)
	if err != nil {
		return table.Data{}, err
	}
	chosen, err := r.ChosenColumns(in, weight...)
	if err != nil {
		return table.Data{}, err
	}
	if r.Columns == "" && slices.Equal(frame.ColumnNames(in, chosen), backlinksColumns) {
		return table.Data{}, fmt.Errorf("%s is a result of quarry backlinks, not a list of edges; --backlinks reads it", in.Report().Description)
	}
	return ReadPairs(ctx, r, in, chosen, weight, "source", "target")
}

// ReadPairs reads the first two of the chosen columns as ids with the given roles, and a weight if there is one.
func ReadPairs(ctx context.Context, r *frame.Run, in *table.Input, chosen, weight []int, first, second string) (table.Data, error) {
	names := frame.ColumnNames(in, chosen)
	if r.Columns != "" && len(chosen) != 2 {
		return table.Data{}, frame.Usagef("--columns takes a %s and a %s, and %s gives %s", first, second, r.Columns, frame.Count(len(chosen), "column"))
	}
	if len(chosen) < 2 {
		return table.Data{}, fmt.Errorf("%s has %s to use, and a %s and a %s are needed; --delimiter sets what is between them",
			in.Report().Description, frame.Count(len(chosen), "column"), first, second)
	}
	r.Say("Used %s as the %s and %s as the %s.", names[0], first, names[1], second)
	if len(names) > 2 {
		r.Say("Left out: %s.", frame.List(names[2:]))
	}
	return in.Read(ctx, table.Request{Text: chosen[:2], Numbers: weight, Unnumbered: len(weight) == 0})
}

func readBacklinks(ctx context.Context, r *frame.Run) (table.Data, error) {
	for _, other := range []string{"weight", "columns", "ignore", "split"} {
		if err := r.Exclusive("backlinks", other); err != nil {
			return table.Data{}, err
		}
	}
	r.TableOptions.Tuples = false // FromBacklinks reads the lists itself.
	in, err := r.OpenTable(ctx, backlinksColumns...)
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

// SaySize records a graph's size, and says what became of its repeated edges.
func SaySize(r *frame.Run, size graph.Size, duplicatesWere string) {
	frame.Record(r, "nodes", size.Nodes)
	frame.Record(r, "edges", size.Edges)
	frame.Record(r, "duplicates", size.Duplicates)
	r.Say("The graph has %s and %s.", frame.Count(size.Nodes, "node"), frame.Count(size.Edges, "edge"))
	if size.Duplicates > 0 {
		r.Say("%s %s.", duplicatesWere, frame.Count(size.Duplicates, "repeated edge"))
	}
}
