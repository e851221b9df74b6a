package split

import "github.com/quarry/quarry/mr/engine"

// fileRanges returns what a partition reads. A file that has to be decoded is read whole.
func (r *readParams) fileRanges(partition int) (ranges []engine.FileRange) {
	if partition >= len(r.Partitions) { // An empty input still has one.
		return nil
	}
	for _, p := range r.Partitions[partition] {
		f := &r.Files[p.File]
		part := engine.FileRange{Path: f.Path, End: f.Size}
		if f.Seekable() {
			part.Start, part.End = p.Start.Offset, p.End
		}
		ranges = append(ranges, part)
	}
	return ranges
}
