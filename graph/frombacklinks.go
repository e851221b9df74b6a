package graph

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// FromBacklinks returns the edges of a reverse link graph: a table whose two text columns
// are a target and its sources, as a JSON array of strings.
func FromBacklinks(backlinks table.Data) (table.Data, error) {
	backlinks = backlinks.Complete()
	if len(backlinks.Text) != 2 {
		return table.Data{}, fmt.Errorf("backlinks need two text columns, not %d", len(backlinks.Text))
	}
	return table.Data{Blocks: expandBacklinksJob.Apply(backlinks.Blocks, backlinks.Text[1]), Text: []string{"source", "target"}}, nil
}

// blockEdges is about how many edges make one block.
var blockEdges = threshold.Size{Normal: 4096, Tiny: 3}

var expandBacklinksJob = mr.Define("graph.backlinks", func(column string, backlinks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapPartitions(backlinks, func(_ *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		var listed, sources, targets []string
		limit := blockEdges.Get()
		flush := func() {
			if len(sources) > 0 {
				out.Emit(table.Block{Len: len(sources), Text: [][]string{sources, targets}})
			}
			sources, targets = sources[:0], targets[:0]
		}
		for block := range in.Records() {
			for i, target := range block.Text[0] {
				clear(listed) // A null would keep what was there.
				if json.Unmarshal([]byte(block.Text[1][i]), &listed) != nil || slices.Contains(listed, "") {
					return fmt.Errorf("row %d, column %s: %.40q is not a JSON array of ids in quotes", block.Row(i), column, block.Text[1][i])
				}
				for _, source := range listed {
					sources = append(sources, source)
					targets = append(targets, target)
					if len(sources) == limit {
						flush()
					}
				}
			}
		}
		flush()
		return nil
	})
})
