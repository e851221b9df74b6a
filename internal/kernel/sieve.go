package kernel

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Sieve finds the rows that lie within a reach of each of some queries. It serves one goroutine.
//
// Most pairs are ruled out by 16-bit products. Every point is pulled into a ball, which brings no
// two points further apart, then scaled and rounded, which moves it by at most √d/2. So a pair whose
// whole-number distance is over the scaled reach plus √d is out of reach. The rest are measured in float64.
type Sieve struct {
	queries []float64
	d       int
	reach   []float64 // squared
	ball

	// tiles holds the queries as the screen holds points, and a pair passes if its product is above the query's floor.
	tiles, floors []int32
	squares       []float64
	groups        []int32
	hits          []uint64
	zeros         []int32
	distances     []float64
}

const (
	// sieveRadius keeps every product, less half a square, within 32 bits.
	sieveRadius = 30000
	// sieveBytes of rounded rows stay in the second-level cache while every tile of queries passes over them.
	sieveBytes  = 128 << 10
	sieveFewest = 8
)

// sieveTile lists the groups of rows that pass for some query, and returns the list's length. An entry is the group's
// first row, and then for each row a bit for each query. Narrow vectors may give a group an entry for every 16 queries.
// It has no portable version: without vectors, measuring in float64 is as fast.
var sieveTile = portable[func(hits []uint64, whole, rows, floors []int32, groups, pairs int) int](nil)

// NewSieve returns a sieve in which every query's reach is endless. It keeps the queries, of d values each.
func NewSieve(queries []float64, d int) *Sieve {
	require(d > 0 && len(queries)%d == 0)
	return &Sieve{queries: queries, d: d, reach: slices.Repeat([]float64{math.Inf(1)}, len(queries)/d)}
}

// Sift calls found for each query and row whose squared distance is no more than the query's
// reach, in rising order of row for each query. Found returns that query's new reach.
func (s *Sieve) Sift(rows []float64, found func(query, row int, squared float64) (reach float64)) {
	n := wholeRows(rows, s.queries[:min(s.d, len(s.queries))])
	if s.scale == 0 && n > 0 && len(s.reach) >= sieveFewest && s.d <= screenColumns && sieveTile.get() != nil {
		s.roundQueries(rows)
	}
	step := roundUp(1+sieveBytes/(2*s.d+8), screenGroup)
	Resize(&s.distances, step)
	Resize(&s.zeros, step)
	for first := 0; first < n; first += step {
		count := min(step, n-first)
		if s.tiles == nil {
			for query := range s.reach {
				s.measure(query, rows, first, count, found)
			}
			continue
		}
		s.roundRows(rows[first*s.d:][:count*s.d])
		for tile := 0; tile < len(s.reach); tile += screenPoints {
			s.siftTile(tile, rows[:(first+count)*s.d], first, found)
		}
	}
}

func (s *Sieve) siftTile(tile int, rows []float64, first int, found func(int, int, float64) float64) {
	n, pairs := len(rows)/s.d, (s.d+1)/2
	for groups := s.groups; len(groups) > 0; {
		// While reaches are still endless, they are tightened after a few rows.
		count := len(groups) / (screenGroup * (pairs + 1))
		if s.floors[tile] == math.MinInt32 {
			count = min(count, 8)
		}
		const entry = 1 + screenGroup
		hits := Resize(&s.hits, count*entry*screenPoints/16)
		for hits = hits[:sieveTile.get()(hits, s.tiles[tile*pairs:], groups, s.floors[tile:], count, pairs)]; len(hits) > 0; hits = hits[entry:] {
			for i, hit := range hits[1:entry] {
				for row := first + int(hits[0]) + i; hit != 0 && row < n; hit &= hit - 1 {
					s.measure(tile+bits.TrailingZeros64(hit), rows, row, 1, found)
				}
			}
		}
		first += count * screenGroup
		groups = groups[count*screenGroup*(pairs+1):]
	}
}

func (s *Sieve) measure(query int, rows []float64, first, count int, found func(int, int, float64) float64) {
	before := s.reach[query]
	ownDistances.get()(s.distances[:count], rows[first*s.d:], s.queries[query*s.d:], s.zeros[:count], s.d)
	for i, squared := range s.distances[:count] {
		if squared <= s.reach[query] {
			s.reach[query] = found(query, first+i, squared)
		}
	}
	if s.tiles != nil && s.reach[query] != before {
		// The extra 1 is far more than float64's own rounding.
		limit := s.scale*math.Sqrt(s.reach[query]) + math.Sqrt(float64(s.d)) + 1
		s.floors[query] = int32(max((s.squares[query]-limit*limit)/2-2, math.MinInt32))
	}
}

func (s *Sieve) roundQueries(firstRows []float64) {
	if s.ball = ballAround(s.d, s.queries, firstRows); math.IsNaN(s.scale) {
		return
	}
	pairs, padded := (s.d+1)/2, roundUp(len(s.reach), screenPoints)
	Resize(&s.tiles, padded*pairs)
	s.floors = slices.Repeat([]int32{math.MaxInt32}, padded)
	for query := range s.reach {
		place := s.tiles[query/screenPoints*screenPoints*pairs+query%screenPoints:]
		s.squares = append(s.squares, float64(s.round(place, screenPoints, s.queries[query*s.d:][:s.d])))
		s.floors[query] = math.MinInt32
	}
}

// roundRows lays rows out in groups: minus half of each one's square, then their coordinates pair by pair.
func (s *Sieve) roundRows(rows []float64) {
	n, size := len(rows)/s.d, (s.d+1)/2+1
	Resize(&s.groups, roundUp(n, screenGroup)*size)
	for i := range roundUp(n, screenGroup) {
		place := s.groups[i/screenGroup*screenGroup*size+i%screenGroup:]
		place[0] = -int32(s.round(place[screenGroup:], screenGroup, rows[min(i, n-1)*s.d:][:s.d]) / 2)
	}
}

// A ball maps points to whole numbers.
type ball struct {
	centre  []float64
	scale   float64 // NaN if float64 itself may overflow or underflow
	rounded []float32
	square  [1]float64
}

// ballAround returns a ball that holds some sets of points, but for the odd one that lies far out.
func ballAround(d int, sets ...[]float64) ball {
	b := ball{centre: middle(sets[0], d), rounded: make([]float32, roundUp(d, tileLanes)/2)}
	var radius float64
	for _, points := range sets {
		squares := make([]float64, len(points)/d)
		rowDistances.get()(squares, points, b.centre)
		slices.Sort(squares)
		radius = max(radius, 1.25*math.Sqrt(min(squares[len(squares)-1], 64*squares[len(squares)*9/10])))
	}
	if b.scale = sieveRadius / radius; !(radius > 0x1p-300 && radius < 0x1p300) {
		b.scale = math.NaN()
	}
	return b
}

// round writes a point's coordinates in pairs, a stride apart, and returns its squared length.
func (b *ball) round(pairs []int32, stride int, point []float64) (squares int64) {
	rowDistances.get()(b.square[:], point, b.centre)
	centre, factor := b.centre, min(b.scale, sieveRadius/math.Sqrt(b.square[0]))
	if factor == 0 {
		// Its square overflowed, so its direction is found from a copy that is scaled down.
		point, centre = floats.ScaleTo(make([]float64, len(point)), 0x1p-600, point), floats.ScaleTo(make([]float64, len(point)), 0x1p-600, centre)
		factor = sieveRadius / floats.Distance(point, centre, 2)
	}
	roundRows.get()(b.rounded, point, centre, factor, 1, 0)
	for j, bits := range b.rounded[:(len(point)+1)/2] {
		pair := int32(math.Float32bits(bits))
		even, odd := int64(int16(pair)), int64(pair>>16)
		pairs[j*stride], squares = pair, squares+even*even+odd*odd
	}
	return squares
}
