package format

import "github.com/quarry/quarry/mr"

// FinishAlike is [Builder.Finish] for more columns of rows that another builder has counted as
// used, and in which they are all alike. It emits nothing, and reports whether they are kept.
func (b *Builder) FinishAlike(t *mr.Task) (kept bool, _ *RowError) {
	b.convertTyped()
	if b.firstBad != nil {
		return false, b.firstBad
	}
	bad := b.dropped
	b.normalise()
	b.findMissing(t)
	if bad > 0 {
		t.Count(UsedRows.Name(b.ID), -int64(bad))
		BadRows.Add(t, b.ID, bad)
	}
	CountAsMissing(t, b.ID, b.dropped-bad)
	return b.dropped == 0, nil
}
