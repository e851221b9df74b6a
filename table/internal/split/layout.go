package split

import "math/bits"

// A split is the input's size over splitsWanted, as a power of two within these bounds.
const (
	splitsWanted = 128
	minSplit     = 1 << 20
	maxSplit     = 64 << 20
	// A wide table's sums are large, so its splits get columnBytes for each column, while fewestSplits remain.
	columnBytes  = 16 << 10
	fewestSplits = 16
	// openCost is the weight of one more file in a partition, in bytes.
	openCost = 4 << 10
)

// A piece is the records that start in a range of one file.
type piece struct {
	File int
	// Start is a record's start if Aligned is set. Otherwise the piece begins with the next line.
	Start        Place
	End          int64
	Aligned      bool
	LinesAreRows bool
}

// A layout says which pieces make each partition.
type layout struct {
	SplitBytes int64
	Partitions [][]piece
}

// layOut cuts large files at multiples of the split size, and packs small ones together.
func (s *Source) layOut(sizes []int64) layout {
	files, splitBytes := s.Files, s.options.SplitBytes
	if splitBytes <= 0 {
		var total int64
		for _, size := range sizes {
			total += size
		}
		wide := min(int64(s.Columns)*columnBytes, total/fewestSplits)
		wanted := min(max((total+splitsWanted-1)/splitsWanted, wide, minSplit), maxSplit)
		splitBytes = 1 << bits.Len64(uint64(wanted-1))
	}
	l := layout{SplitBytes: splitBytes}
	var room int64
	for i, f := range files {
		for at := f.Start; at < sizes[i]; {
			p := piece{File: i, Start: Place{at, unknownLine, 1}, End: min(sizes[i], at-at%splitBytes+splitBytes)}
			if p.Aligned = at == f.Start; p.Aligned {
				p.Start.Line = f.Line
			}
			if !p.Aligned || sizes[i] > room {
				l.Partitions, room = append(l.Partitions, nil), splitBytes
			}
			last := &l.Partitions[len(l.Partitions)-1]
			*last, room, at = append(*last, p), room-(p.End-at)-openCost, p.End
		}
	}
	if len(l.Partitions) == 0 {
		l.Partitions = [][]piece{nil}
	}
	return l
}

// pieces returns all the pieces, in order.
func (l layout) pieces() (all []*piece) {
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
