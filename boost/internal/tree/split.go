package tree

import (
	"cmp"
	"slices"

	"github.com/quarry/quarry/boost/internal/rowmask"
)

const (
	// categorySmoothing is the H at which a category's own mean counts as much as its node's, when they are put in order.
	categorySmoothing = 10
	// chanceGain is what sorting gains by chance for each category past two, in units of the gradients' variance.
	chanceGain = 0.5
)

// A split sends the rows that have some bins of a feature to the left.
type split struct {
	feature int32
	bins    rowmask.Set
	// left is the sum of those rows.
	left int64
	gain float64
}

// A splitter finds the best split of a node. Its numbers are in the units of the packed sums.
type splitter struct {
	l2, minHessian, smoothing float64
	// variance is that of a gradient, for each unit of Hessian.
	variance float64

	total int64
	// unsplit is the node's own G²/(H + λ).
	unsplit float64
	best    split
	levels  []level
	sorted  []int64
}

// A level is a category's bin, with the mean gradient by which it is sorted.
type level struct {
	mean float64
	bin  uint8
}

func (s *splitter) begin(total int64) {
	g, h := unpack(total)
	s.total, s.unsplit = total, g*g/(h+s.l2)
	s.best = split{gain: 1e-9 * s.unsplit} // Less is rounding.
}

// scan moves the bins to the left one by one. It returns after how many the gain, less a penalty, is highest, or 0 if it never beats the best.
func (s *splitter) scan(feature int32, bins []int64, left int64, penalty float64) (moved int) {
	totalG, totalH := unpack(s.total)
	l2, least, most := s.l2, s.minHessian, totalH-s.minHessian
	best, bestLeft := s.unsplit+s.best.gain+penalty, int64(0)
	for i, word := range bins {
		left += word
		g, h := unpack(left)
		if h < least {
			continue
		}
		if h > most {
			break
		}
		// The comparison is multiplied out, since few candidates win and a division is slow.
		rightG, leftH, rightH := totalG-g, h+l2, totalH-h+l2
		if above, below := g*g*rightH+rightG*rightG*leftH, leftH*rightH; above > best*below && left != bestLeft {
			best, bestLeft, moved = above/below, left, i+1
		}
	}
	if moved > 0 {
		s.best = split{feature: feature, left: bestLeft, gain: best - s.unsplit - penalty}
	}
	return moved
}

// leftIsHeavier says where the bins go that the node has no row of.
func (s *splitter) leftIsHeavier() bool { return uint32(s.best.left) >= uint32(s.total-s.best.left) }

// tryOrdered tries each threshold, with the missing values on either side.
func (s *splitter) tryOrdered(feature int32, bins []int64) {
	missing, values := bins[Missing], bins[1:]
	moved := s.scan(feature, values, 0, 0)
	missingLeft := missing == 0 && s.leftIsHeavier()
	if missing != 0 {
		if other := s.scan(feature, values, missing, 0); other > 0 {
			moved, missingLeft = other, true
		}
	}
	if moved == 0 {
		return
	}
	// The threshold goes to the middle of the empty bins that follow, or past them if no value does.
	empty := slices.IndexFunc(values[moved:], func(word int64) bool { return word != 0 })
	if empty < 0 {
		moved = len(values)
	} else {
		moved += empty / 2
	}
	for bin := 1; bin <= moved; bin++ {
		s.best.bins.Add(uint8(bin))
	}
	if missingLeft {
		s.best.bins.Add(Missing)
	}
}

// tryUnordered sorts a category's values by their mean gradient, and tries each threshold in that order.
func (s *splitter) tryUnordered(feature int32, bins []int64) {
	totalG, totalH := unpack(s.total)
	s.levels, s.sorted = s.levels[:0], s.sorted[:0]
	for bin, word := range bins {
		if word != 0 {
			g, h := unpack(word)
			s.levels = append(s.levels, level{(g - h*totalG/totalH) / (h + s.smoothing), uint8(bin)})
		}
	}
	slices.SortFunc(s.levels, func(a, b level) int { return cmp.Compare(a.mean, b.mean) })
	for _, l := range s.levels {
		s.sorted = append(s.sorted, bins[l.bin])
	}
	moved := s.scan(feature, s.sorted, 0, chanceGain*s.variance*float64(max(0, len(s.levels)-2)))
	if moved == 0 {
		return
	}
	for _, l := range s.levels[:moved] {
		s.best.bins.Add(l.bin)
	}
	for bin, word := range bins {
		if word == 0 && s.leftIsHeavier() {
			s.best.bins.Add(uint8(bin))
		}
	}
}
