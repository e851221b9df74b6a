package graph

import (
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Sides names the two kinds of node in a bipartite graph, in which user 1 is not movie 1.
// The algorithms see ids that start with their side, and [Sides.Label] takes that off their results.
type Sides [2]string

// tagBytes start each id: its side, and then a byte that keeps whole numbers in order of value and before other text.
const tagBytes = 2

// ID returns the id that the algorithms know a node by, on side 0 or 1.
func (Sides) ID(side int, id string) string { return string(appendTagged(nil, side, id)) }

func appendTagged(to []byte, side int, id string) []byte {
	order := byte('~')
	if number.IsDigits(id) {
		order = '0' + byte(min(len(strings.TrimLeft(id, "0")), '}'-'0'))
	}
	return append(append(to, 'a'+byte(side), order), id...)
}

// Untag returns the id that a node has in the input, and the name of its side.
func (s Sides) Untag(id string) (plain, side string) { return id[tagBytes:], s[id[0]-'a'] }

// Separate puts the first text column of a table on the first side and, if it is one of edges, the next on the second.
func (Sides) Separate(edges table.Data) table.Data {
	if edges.Width == 1 {
		edges.Blocks = checkWeightsJob.Apply(edges.Blocks, edges.Numbers[0]) // Its message quotes the ids.
	}
	edges.Blocks = separateJob.Apply(edges.Blocks, mr.None{})
	return edges
}

var separateJob = mr.Define("graph.sides", func(_ mr.None, edges mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapPartitions(edges, func(_ *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		var packed []byte
		var tagged [2][]string
		for b := range in.Records() {
			sides := min(len(b.Text), len(tagged))
			for side, ids := range b.Text[:sides] {
				packed, tagged[side] = packed[:0], tagged[side][:0]
				for _, id := range ids {
					packed = appendTagged(packed, side, id)
				}
				all := string(packed) // one allocation for the column
				for _, id := range ids {
					n := tagBytes + len(id)
					tagged[side], all = append(tagged[side], all[:n]), all[n:]
				}
			}
			b.Text = slices.Concat(tagged[:sides], b.Text[sides:])
			out.Emit(b)
		}
		return nil
	})
})

// Label restores the ids in a result whose text is all ids, and adds side: that of its first column.
func (s Sides) Label(result table.Result) table.Result {
	fields := append(slices.Clip(result.Fields), table.Field{Name: "side", Kind: table.Text})
	return table.Result{Fields: fields, Batches: labelJob.Apply(result.Batches, s)}
}

var labelJob = mr.Define("graph.label", func(s Sides, batches mr.Flow[table.Batch]) mr.Flow[table.Batch] {
	return mr.Map(batches, func(b table.Batch) table.Batch {
		b.Columns = append(slices.Clone(b.Columns), table.Column{Text: make([]string, b.Len)})
		sides := b.Columns[len(b.Columns)-1].Text
		for i, id := range b.Columns[0].Text {
			_, sides[i] = s.Untag(id)
		}
		for c := range len(b.Columns) - 1 {
			ids := slices.Clone(b.Columns[c].Text)
			for i, id := range ids {
				ids[i], _ = s.Untag(id)
			}
			b.Columns[c].Text = ids
		}
		return b
	})
})
