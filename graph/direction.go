package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// isUndirected reads a cell of a column such as Gephi's Type. True and false have a meaning under a name that gives them one.
func isUndirected(column, cell string) (undirected, known bool) {
	is := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(cell, word) })
	}
	if is("undirected", "mutual", "directed") {
		return !is("directed"), true
	}
	name := strings.Join(slices.DeleteFunc(nameWords(column), func(word string) bool { return word == "is" }), " ")
	if (name == "directed" || name == "undirected") && is("true", "yes", "1", "false", "no", "0") {
		return is("true", "yes", "1") == (name == "undirected"), true
	}
	return false, false
}

// A Direction is a column that says of each edge whether it is directed.
type Direction struct {
	Column int
	// Undirected is set if all the first edges are.
	Undirected bool
}

// FindDirection looks among some columns for one that holds only Directed and Undirected, or the like.
func FindDirection(all []table.InputColumn, columns []int) (d Direction, found bool) {
	for _, column := range columns {
		d = Direction{column, true}
		filled := false
		unknown := slices.ContainsFunc(all[column].Sample, func(cell string) bool {
			undirected, known := isUndirected(all[column].Name, cell)
			filled = filled || known
			d.Undirected = d.Undirected && undirected
			return !known && cell != ""
		})
		if filled && !unknown {
			return d, true
		}
	}
	return Direction{}, false
}

// Follow takes edges whose third text column is the direction, and returns them without it. If d.Undirected is set,
// it checks that they all are, and the algorithm is to take them so. Otherwise it lists each undirected edge both ways.
func (d Direction) Follow(edges table.Data) table.Data {
	edges.Blocks = directionJob.Apply(edges.Blocks, directionParams{edges.Text[2], d.Undirected})
	edges.Text = edges.Text[:2]
	return edges
}

// BothWays lists each edge in both directions, for an algorithm that has no option for it.
func BothWays(edges table.Data) table.Data {
	edges.Blocks = directionJob.Apply(edges.Blocks, directionParams{})
	return edges
}

type directionParams struct {
	Column    string // empty if all the edges are undirected
	OnlyCheck bool
}

var directionJob = mr.Define("graph.direction", func(p directionParams, edges mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapPartitions(edges, func(_ *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		var list edgeList
		for b := range in.Records() {
			list.reset(b.First)
			undirected, known := true, true
			for i := range b.Len {
				if p.Column != "" && (i == 0 || b.Text[2][i] != b.Text[2][i-1]) {
					undirected, known = isUndirected(p.Column, b.Text[2][i])
				}
				if !known {
					return fmt.Errorf("row %d, column %s: %.40q says neither Directed nor Undirected", b.Row(i), p.Column, b.Text[2][i])
				} else if p.OnlyCheck && !undirected {
					return fmt.Errorf("row %d, column %s: the edge is directed, but all the first ones are not; to mix them, put such a row first", b.Row(i), p.Column)
				}
				source, target := b.Text[0][i], b.Text[1][i]
				weight := b.Numbers[min(i, len(b.Numbers)):min(i+1, len(b.Numbers))]
				list.add(b.Row(i), source, target, weight...)
				if undirected && !p.OnlyCheck && source != target {
					list.add(b.Row(i), target, source, weight...)
				}
			}
			list.emit(out)
		}
		return nil
	})
})

// An edgeList builds a block of edges, several of which may come from one row.
type edgeList struct {
	block table.Block
	ends  [2][]string
}

func (l *edgeList) reset(firstRow int64) {
	l.block = table.Block{First: firstRow, Gaps: l.block.Gaps[:0], Numbers: l.block.Numbers[:0]}
	l.ends = [2][]string{l.ends[0][:0], l.ends[1][:0]}
}

func (l *edgeList) add(row int64, source, target string, weight ...float64) {
	l.ends[0] = append(l.ends[0], source)
	l.ends[1] = append(l.ends[1], target)
	l.block.Numbers = append(l.block.Numbers, weight...)
	l.block.Gaps = append(l.block.Gaps, uint32(row-l.block.First))
	l.block.Len++
}

func (l *edgeList) emit(out *mr.Out[table.Block]) {
	if l.block.Len > 0 {
		l.block.Text = l.ends[:]
		out.Emit(l.block)
	}
}
