// Package graphs has the flags and input of commands that read edges.
package graphs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/table"
)

// backlinksColumns are those of the result of backlinks.
var backlinksColumns = []string{"target", "count", "sources"}

// EdgeFlags say how a graph command reads its edges.
type EdgeFlags struct {
	Weight, Nodes *string
	// undirected is the command's option, if it has one. The input may set it.
	undirected           *bool
	backlinks, bipartite bool
	sides                graph.Sides
	direction            *graph.Direction // of edges that have such a column
}

// NewEdgeFlags declares --backlinks and --bipartite. A command may add the weight, the nodes and the direction.
func NewEdgeFlags(r *frame.Run) *EdgeFlags {
	flags := NewListFlags(r)
	r.Flags.BoolVar(&flags.backlinks, "backlinks", false, "the input is a result of quarry backlinks, with target and sources")
	return flags
}

// NewListFlags is NewEdgeFlags without --backlinks.
func NewListFlags(r *frame.Run) *EdgeFlags {
	flags := &EdgeFlags{Weight: new(string), Nodes: new(string)}
	r.Flags.BoolVar(&flags.bipartite, "bipartite", false, "the two columns are different kinds of node, even where their ids are the same")
	r.SplitFlag()
	return flags
}

// NodesFlag declares --nodes.
func NodesFlag(r *frame.Run) *string {
	return r.InputFlag("nodes", "add the nodes in the first column of `FILE`, which need have no edge")
}

// UndirectedFlag declares --undirected. Read also sets the value, if the input says that its edges are so.
func (f *EdgeFlags) UndirectedFlag(r *frame.Run, value *bool) {
	f.undirected = value
	r.Flags.BoolVar(value, "undirected", false, "take each edge both ways")
}

// Read returns the edges, and the further nodes if there are any.
func (f *EdgeFlags) Read(ctx context.Context, r *frame.Run) (edges table.Data, nodes *table.Data, err error) {
	if f.backlinks {
		edges, err = readBacklinks(ctx, r)
	} else {
		edges, nodes, err = f.readEdges(ctx, r)
	}
	if err == nil && *f.Nodes != "" {
		nodes, err = readNodes(ctx, r, *f.Nodes)
	} else if err == nil && nodes == nil && !f.bipartite {
		nodes = r.Table.DeclaredNodes()
	}
	if err != nil {
		return edges, nil, err
	}
	if f.bipartite {
		f.sides = graph.Sides(edges.Text)
		r.Say("Took %s and %s as two kinds of node.", f.sides[0], f.sides[1])
		edges = f.sides.Separate(edges)
		if nodes != nil {
			*nodes = f.sides.Separate(*nodes)
		}
	}
	// A reversed edge keeps the sides of its nodes, so this comes last.
	if f.direction != nil {
		edges = f.direction.Follow(edges)
	} else if f.undirected == nil && r.Table.Undirected() {
		edges = graph.BothWays(edges)
	}
	return edges, nodes, nil
}

func readNodes(ctx context.Context, r *frame.Run, path string) (*table.Data, error) {
	options := r.ReadOptions()
	options.Split = nil // It names columns of the edges.
	in, err := r.OpenOther(ctx, []string{path}, options)
	if err != nil {
		return nil, err
	}
	first := max(0, slices.IndexFunc(in.Columns(), func(c table.InputColumn) bool { return !c.RowNames }))
	listed, err := in.Read(ctx, table.Request{Text: []int{first}, Unnumbered: true})
	return &listed, err
}

// NodeIDs returns the ids of nodes that a flag names. In a bipartite graph they are on the first side, or are SIDE=ID.
func (f *EdgeFlags) NodeIDs(named []string) []string {
	if !f.bipartite {
		return named
	}
	ids := make([]string, len(named))
	for i, id := range named {
		ids[i] = f.sides.ID(0, id)
		if name, rest, found := strings.Cut(id, "="); found && slices.Contains(f.sides[:], name) {
			ids[i] = f.sides.ID(slices.Index(f.sides[:], name), rest)
		}
	}
	return ids
}

// Label adds side to a result of nodes, if the graph is bipartite.
func (f *EdgeFlags) Label(result table.Result) table.Result {
	if f.bipartite {
		return f.sides.Label(result)
	}
	return result
}

// Explain names a node that is not in a bipartite graph as the user did.
func (f *EdgeFlags) Explain(err error) error {
	if unknown, is := errors.AsType[graph.UnknownNodeError](err); is && f.bipartite {
		id, side := f.sides.Untag(unknown.ID)
		return fmt.Errorf("the graph has no %s %q; name a node of the other side as %s=ID", side, id, f.sides[1-slices.Index(f.sides[:], side)])
	}
	return err
}

// ReadPairs reads the first two of the chosen columns as ids with the given roles, and a weight if there is one.
func ReadPairs(ctx context.Context, r *frame.Run, in *table.Input, chosen, weight []int, first, second string) (table.Data, error) {
	if err := choosePair(r, in, chosen, first, second); err != nil {
		return table.Data{}, err
	}
	return in.Read(ctx, table.Request{Text: chosen[:2], Numbers: weight, Unnumbered: len(weight) == 0})
}

// choosePair checks that there are two columns to use, and says which.
func choosePair(r *frame.Run, in *table.Input, chosen []int, first, second string) error {
	names := frame.ColumnNames(in, chosen)
	if r.Columns != "" && len(chosen) != 2 {
		return frame.Usagef("--columns takes a %s and a %s, and %s gives %s", first, second, r.Columns, frame.Count(len(chosen), "column"))
	}
	if len(chosen) < 2 {
		return fmt.Errorf("%s has %s to use, and a %s and a %s are needed; --delimiter sets what is between them",
			in.Report().Description, frame.Count(len(chosen), "column"), first, second)
	}
	r.Say("Used %s as the %s and %s as the %s.", names[0], first, names[1], second)
	if len(names) > 2 {
		r.Say("Left out: %s.", frame.List(names[2:]))
	}
	return nil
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
