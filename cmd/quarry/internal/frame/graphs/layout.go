package graphs

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/table"
)

// readEdges reads a list of edges or a matrix, by the rules under "Graphs" in docs/input.md.
func (f *EdgeFlags) readEdges(ctx context.Context, r *frame.Run) (edges table.Data, nodes *table.Data, err error) {
	in, err := r.OpenTable(ctx)
	if err != nil {
		return edges, nil, err
	}
	weight, err := frame.FindColumn(in, "weight", *f.Weight)
	if err != nil {
		return edges, nil, err
	}
	chosen, err := r.ChosenColumns(in, weight...)
	if err != nil {
		return edges, nil, err
	}
	if in.Bipartite() && !r.Given("bipartite") {
		f.bipartite = true
	}
	if in.Undirected() && !r.Given("undirected") {
		r.Say("Took each edge both ways, since the input says that the graph is undirected.")
		if f.undirected != nil {
			*f.undirected = true
		}
	}
	if r.Columns == "" && len(chosen) >= 2 {
		if slices.Equal(frame.ColumnNames(in, chosen), backlinksColumns) {
			return edges, nil, fmt.Errorf("%s is a result of quarry backlinks, not a list of edges; --backlinks reads it", in.Report().Description)
		}
		var matrix *graph.Matrix
		if weight == nil {
			matrix, err = graph.FindMatrix(in.Columns(), chosen)
		}
		if matrix != nil {
			return f.readMatrix(ctx, r, in, matrix)
		}
		if err == nil {
			chosen, err = graph.OrderEnds(in.Columns(), chosen)
		}
		if err != nil {
			return edges, nil, fmt.Errorf("%s: %w; --columns names the source and the target of a list", in.Report().Description, err)
		}
	}
	edges, err = f.readList(ctx, r, in, chosen, weight)
	return edges, nil, err
}

func (f *EdgeFlags) readMatrix(ctx context.Context, r *frame.Run, in *table.Input, matrix *graph.Matrix) (edges table.Data, nodes *table.Data, err error) {
	kind := "a cross table"
	if matrix.Adjacency {
		kind = "an adjacency matrix"
	}
	if matrix.Adjacency && !f.bipartite {
		all := matrix.Nodes(r.Session, in)
		nodes = &all
	}
	r.Say("Took the table as %s, with an edge from a row to each column in which it is not 0 or empty; --columns takes a list of edges.", kind)
	weighted := matrix.Weighted && r.Flags.Lookup("weight") != nil
	if weighted {
		r.Say("Took its numbers as weights.")
	}
	edges, err = matrix.Edges(ctx, in, weighted)
	return edges, nodes, err
}

func (f *EdgeFlags) readList(ctx context.Context, r *frame.Run, in *table.Input, chosen, weight []int) (table.Data, error) {
	all := in.Columns()
	ignored, err := frame.FindColumns(in, "ignore", r.Ignore)
	if err != nil {
		return table.Data{}, err
	}
	var others []int
	for i := range all {
		if !slices.Contains(chosen[:min(2, len(chosen))], i) && !slices.Contains(ignored, i) {
			others = append(others, i)
		}
	}
	direction, hasDirection := graph.FindDirection(all, others)
	hasDirection = hasDirection && (f.undirected == nil || !*f.undirected)
	if hasDirection {
		chosen = slices.DeleteFunc(chosen, func(i int) bool { return i == direction.Column })
	}
	if err := choosePair(r, in, chosen, "source", "target"); err != nil {
		return table.Data{}, err
	}
	if err := f.checkKinds(r, in, all[chosen[0]], all[chosen[1]]); err != nil {
		return table.Data{}, err
	}
	if !hasDirection {
		return in.Read(ctx, table.Request{Text: chosen[:2], Numbers: weight, Unnumbered: len(weight) == 0})
	}
	name := all[direction.Column].Name
	if slices.Contains(all[direction.Column].Sample, "") {
		return table.Data{}, fmt.Errorf("%s: column %s gives the direction of only some edges; give --undirected, or --ignore %s to take them all as directed",
			in.Report().Description, name, name)
	}
	r.Say("Took an edge both ways where %s says that it is undirected.", name)
	edges, err := in.Read(ctx, table.Request{Text: []int{chosen[0], chosen[1], direction.Column}, Numbers: weight})
	if err != nil {
		return table.Data{}, err
	}
	direction.Undirected = direction.Undirected && f.undirected != nil && !r.Given("undirected")
	if direction.Undirected {
		*f.undirected = true
	}
	f.direction = &direction
	return edges, nil
}

// checkKinds stops where the names of the columns say that equal ids are different nodes.
func (f *EdgeFlags) checkKinds(r *frame.Run, in *table.Input, source, target table.InputColumn) error {
	if f.bipartite || r.Given("bipartite") {
		return nil
	}
	doubt := fmt.Sprintf("%s and %s look like two kinds of node with ids in common; give --bipartite to keep them apart, or --bipartite=false if equal ids are one node",
		source.Name, target.Name)
	switch graph.TwoKinds(source, target) {
	case graph.Likely:
		return fmt.Errorf("%s: %s", in.Report().Description, doubt)
	case graph.Possible:
		r.Warn(doubt)
	case graph.Unlikely:
	}
	return nil
}
