package kernel

import (
	"math"
	"math/bits"
	"slices"
)

// A screen finds most rows' nearest centre with 16-bit products, four times as many to an
// instruction as in float64, and proves each answer. It measures in float64
// the few centres that it cannot rule out.
//
// Measure a row u and a centre v from a common origin, in units that put every centre within 1.
// The row is stretched by r, which a tile of rows shares, to a length of at most P and rounded to
// whole numbers q. The centre is divided by its step s and rounded to w. The nearest has the least
//
//	T = r·(|u−v|² − |u|²)/2 = r·h − s·(r·u)·(v/s), where h = |v|²/2.
//
// The product q·w is exact in 32 bits, and by Cauchy and Schwarz
//
//	|(r·u)·(v/s) − q·w| ≤ |r·u − q|·|w| + |r·u|·|v/s − w|,
//
// in which |r·u − q| ≤ √d/2 + 1/64, counting float64's roundings, and the rest is known.
// Let E be this bound plus 1024. The kernel computes L = r·h′ − s·(q·w + E) in float32, with
// h′ = h·(1 − 2⁻²²). Its roundings of a number under s·2³¹ come to at most 384·s, and
// those of r·h′ to less than h′ gave away, so
//
//	L ≤ T ≤ L + 2·E·s + 2⁻²¹·r·h ≤ L + (2·E + 2048)·s + 2⁻²⁰·|L|.
//
// A row is settled when that ceiling for the least L is under the second least. The kernel
// doubles the last term, for its own rounding, and adds 2⁻¹⁸·|u|, which is more than
// float64's rounding of two distances is worth in T: so float64 would choose the same centre.
// Otherwise the centres whose L is not over the ceiling are measured, as are all for
// a row longer than 2⁴⁰. The floors of 2⁻⁴⁰ on the tile's length
// and 2⁻⁶⁰ on s keep what underflows far below the 1024·s to spare.
type screen struct {
	centres, origin []float64
	factor          float64 // a power of two
	pairs           int     // of coordinates
	// groups holds, for each group of centres: E; w, pair by pair; then −s, h′ and the centre's number.
	groups []int32
	// margins holds (2·E + 2048)·s for each centre.
	margins []float32
}

const (
	screenPoints = 64
	screenGroup  = 4
	// pointLength is P.
	pointLength = 32000
	// centreLength is the most that |v/s| may be for q·w + E to fit 32 bits.
	centreLength  = 65000
	screenColumns = 1 << 16
)

// The screen has no portable version: without vectors, measuring in float64 is as fast.
var (
	// roundRows writes each pair of 16-bit coordinates as the bits of a float32, for transposing.
	roundRows = portable[func(pairs []float32, rows, origin []float64, factor float64, count, pairsRow int)](nil)
	// screenTile leaves in scores a row of L for each centre, and then a row of ceilings.
	screenTile = portable[func(labels, centres []int32, scores, whole, margins []float32, stretch, length float32, groups, pairs int, ahead []float64, aheadStep int) uint64](nil)
)

// screenPays compares the cost of a row in float64 with that of rounding it and screening it.
func screenPays(k, d int) bool { return k*(3*d-4) > 24*d+150 }

func newScreen(centres []float64, d int) *screen {
	k := len(centres) / d
	if screenTile.get() == nil || d > screenColumns || !screenPays(k, d) {
		return nil
	}
	s := &screen{centres: centres, origin: middle(centres, d), pairs: (d + 1) / 2, margins: make([]float32, roundUp(k, screenGroup))}
	reach := 0.0
	for centre := range slices.Chunk(centres, d) {
		squares := 0.0
		for j, x := range centre {
			squares += (x - s.origin[j]) * (x - s.origin[j])
		}
		reach = max(reach, squares)
	}
	if !(reach > 0x1p-600 && reach < 0x1p600) {
		return nil // float64 itself may overflow or underflow.
	}
	_, exponent := math.Frexp(math.Sqrt(reach))
	s.factor = math.Ldexp(1, -exponent)
	s.groups = make([]int32, len(s.margins)*(s.pairs+4))
	v := make([]float64, d)
	for c := range s.margins {
		for j := range v {
			v[j] = (centres[min(c, k-1)*d+j] - s.origin[j]) * s.factor
		}
		s.setCentre(c, v, c >= k)
	}
	return s
}

// middle returns the median of a few of the centres, which a far one cannot drag away from the rows.
func middle(centres []float64, d int) []float64 {
	k := len(centres) / d
	origin, column := make([]float64, d), make([]float64, min(k, 15))
	for j := range origin {
		for i := range column {
			column[i] = centres[i*k/len(column)*d+j]
		}
		slices.Sort(column)
		origin[j] = column[len(column)/2]
	}
	return origin
}

func (s *screen) setCentre(c int, v []float64, padding bool) {
	fields := s.groups[c/screenGroup*screenGroup*(s.pairs+4)+c%screenGroup:]
	var squares, largest, wholeSquares, errorSquares float64
	for _, x := range v {
		if squares += x * x; math.Abs(x) > largest {
			largest = math.Abs(x)
		}
	}
	step := float32(max(math.Sqrt(squares)/centreLength, largest/(math.MaxInt16-1), 0x1p-60))
	inverse := 1 / float64(step)
	for j, x := range v {
		w := math.RoundToEven(x * inverse)
		wholeSquares += w * w
		errorSquares += (x*inverse - w) * (x*inverse - w)
		fields[(1+j/2)*screenGroup] |= int32(uint16(int16(w))) << (j % 2 * 16)
	}
	rowError := math.Sqrt(float64(len(v)))/2 + 1.0/64
	bound := math.Ceil(rowError*math.Sqrt(wholeSquares)+pointLength*math.Sqrt(errorSquares)) + 1024
	half := float32(squares / 2 * (1 - 0x1p-22))
	if padding {
		half = float32(math.Inf(1))
	}
	fields[0] = int32(bound)
	for i, value := range [...]uint32{math.Float32bits(-step), math.Float32bits(half), uint32(c)} {
		fields[(1+s.pairs+i)*screenGroup] = int32(value)
	}
	s.margins[c] = float32((2*bound + 2048) * float64(step) * (1 + 0x1p-20))
}

type screenRoom struct {
	rounded, whole, scores []float32
	squares                [screenPoints]float64
}

func (s *screen) label(labels []int32, rows []float64, room *screenRoom) {
	d, groups := len(s.origin), len(s.margins)/screenGroup
	n, padded := len(rows)/d, roundUp(d, tileLanes)/2
	rounded, whole := Resize(&room.rounded, screenPoints*padded), Resize(&room.whole, screenPoints*padded)
	scores := Resize(&room.scores, screenPoints*(len(s.margins)+1))
	// The kernel asks memory for the next tile's rows while it works, a little at each step.
	aheadStep := min(cacheLine, 4+16*screenPoints/groups)
	for first := 0; first < n; first += screenPoints {
		count := min(screenPoints, n-first)
		rowDistances.get()(room.squares[:count], rows[first*d:], s.origin)
		length, far := s.longest(room.squares[:count])
		stretch := float32((pointLength - 1) / length)
		roundRows.get()(rounded, rows[first*d:], s.origin, s.factor*float64(stretch), count, padded)
		transpose32.get()(whole, rounded, screenPoints, padded, screenPoints, padded)
		ahead := rows[min((first+count)*d, len(rows)-1):]
		open := far | screenTile.get()(labels[first:][:screenPoints], s.groups, scores, whole, s.margins, stretch, float32(length), groups, s.pairs, ahead, aheadStep)
		for open &= 1<<count - 1; open != 0; open &= open - 1 {
			i := bits.TrailingZeros64(open)
			labels[first+i] = s.settle(rows[(first+i)*d:][:d], scores[i:], far>>i&1 != 0, room.squares[:1])
		}
	}
}

// settle returns the nearest of the centres that a row's scores leave open, or of all if it is far.
func (s *screen) settle(row []float64, scores []float32, far bool, square []float64) (label int32) {
	ceiling, least := scores[len(s.margins)*screenPoints], math.Inf(1)
	for c := range len(s.centres) / len(row) {
		if far || scores[c*screenPoints] <= ceiling {
			if rowDistances.get()(square, s.centres[c*len(row):], row); square[0] < least {
				label, least = int32(c), square[0]
			}
		}
	}
	return label
}

// longest returns the greatest |u| of some rows, given their squared distances from the origin, but for those that it marks as too far.
func (s *screen) longest(squares []float64) (length float64, far uint64) {
	// The bits of numbers that are not negative are in their order, and those of a NaN are above all.
	most, limit := math.Float64bits(0x1p-80/s.factor/s.factor), math.Float64bits(0x1p80/s.factor/s.factor)
	for i, square := range squares {
		if bits := math.Float64bits(square); bits < limit {
			most = max(most, bits)
		} else {
			far |= 1 << (i & 63)
		}
	}
	return math.Sqrt(math.Float64frombits(most)) * s.factor, far
}
