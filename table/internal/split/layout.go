package split

import (
	"math/bits"

	"github.com/quarry/quarry/internal/threshold"
)

// minSplit is the size of the splits of all but large inputs.
var minSplit = threshold.Size{Normal: 1 << 20, Tiny: 1 << 10}

// A split is the input's size over splitsWanted, as a power of two from minSplit to maxSplit.
const (
	splitsWanted = 128
	maxSplit     = 64 << 20
	// A wide table's sums are large, so its splits get columnBytes for each column, while fewestSplits remain.
	columnBytes  = 16 << 10
	fewestSplits = 16
	// openCost is the weight of one more file in a partition, in bytes.
	openCost = 4 << 10
)

// A byteRange is the records that start in a range of one file.
type byteRange struct {
	File int
	// Start is a record's start if Aligned is set. Otherwise the range begins with the next line.
	Start   Position
	End     int64
	Aligned bool
	// LinesAreRows is set if a scan has found no blank row and no quoted newline.
	LinesAreRows bool
}

// A layout says which ranges make each partition.
type layout struct {
	SplitBytes int64
	Partitions [][]byteRange
}

// layOut cuts large files at multiples of the split size, and packs small ones together.
func (s *Source) layOut(sizes []int64) layout {
	files := s.Files
	splitBytes := s.options.SplitBytes
	if splitBytes <= 0 {
		var total int64
		for _, size := range sizes {
			total += size
		}
		wide := min(int64(s.Columns)*columnBytes, total/fewestSplits)
		wanted := min(max((total+splitsWanted-1)/splitsWanted, wide, int64(minSplit.Get())), maxSplit)
		splitBytes = 1 << bits.Len64(uint64(wanted-1))
	}
	l := layout{SplitBytes: splitBytes}
	var free int64 // bytes that the last partition can still take
	for i, f := range files {
		for at := f.Start; at < sizes[i]; {
			p := byteRange{File: i, Start: Position{at, unknownLine, 1}, End: min(sizes[i], at-at%splitBytes+splitBytes)}
			p.Aligned = at == f.Start
			if p.Aligned {
				p.Start.Line = f.Line
			}
			if !p.Aligned || sizes[i] > free {
				l.Partitions = append(l.Partitions, nil)
				free = splitBytes
			}
			last := &l.Partitions[len(l.Partitions)-1]
			*last = append(*last, p)
			free = free - (p.End - at) - openCost
			at = p.End
		}
	}
	if len(l.Partitions) == 0 {
		l.Partitions = [][]byteRange{nil}
	}
	return l
}

// byteRanges returns all the ranges, in order.
func (l layout) byteRanges() (all []*byteRange) {
	for _, partition := range l.Partitions {
		for i := range partition {
			all = append(all, &partition[i])
		}
	}
	return all
}

func sizesOf(files []File) []int64 {
	sizes := make([]int64, len(files))
	for i, f := range files {
		sizes[i] = f.Size
	}
	return sizes
}
