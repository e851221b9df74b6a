package parquet

import "github.com/quarry/quarry/mr/engine"

// fileRanges returns the files that a partition reads from. Each counts whole, as most are a few blocks long.
func (t *tablePlan) fileRanges(partition int) (ranges []engine.FileRange) {
	if partition >= len(t.Partitions) { // An empty table still has one.
		return nil
	}
	for _, part := range t.Partitions[partition] {
		f := &t.Files[part.File]
		ranges = append(ranges, engine.FileRange{Path: f.Path, End: f.Size})
	}
	return ranges
}
