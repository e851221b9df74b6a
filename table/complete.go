package table

import (
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

// Complete returns the data without its rows that have a missing value, which keep their numbers. An algorithm
// that cannot learn from such rows calls it first. Data that was read with KeepMissing is returned as it is.
func (d Data) Complete() Data {
	if d.mayBeIncomplete {
		d.Blocks = completeJob.Apply(d.Blocks, completeParams{internalFields(d.Original), d.reading})
		d.mayBeIncomplete = false
	}
	return d
}

type completeParams struct {
	Original []format.Field
	Reading  int64
}

var completeJob = mr.Define("parse.complete", func(p completeParams, blocks mr.Flow[Block]) mr.Flow[Block] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []Block, out *mr.Out[Block]) error {
		for _, b := range blocks {
			all := format.Block{Len: b.Len, First: b.First, Gaps: b.Gaps, Numbers: b.Numbers, Sparse: format.SparseRows(b.Sparse), Text: b.Text}
			all.Original = internalColumns(nil, b.Original)
			kept := all.WithoutIncomplete(p.Original)
			format.IncompleteRows.Add(t, p.Reading, b.Len-kept.Len)
			if kept.Len > 0 {
				out.Emit(exportBlock(&kept, new([]Column)))
			}
		}
		return nil
	})
})
