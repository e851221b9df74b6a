package kernel

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/threshold"
)

// A RadiusFilter finds the rows that lie within a radius of each of some queries, where the radius may
// shrink as rows are found. It serves one goroutine.
//
// Most pairs are ruled out by 16-bit products. Every point is projected into a ball, which brings no
// two points further apart, then scaled and rounded, which moves it by at most √d/2. So a pair whose
// integer distance is over the scaled radius plus √d is too far apart. The rest are measured in float64.
type RadiusFilter struct {
	queries       []float64
	d             int
	squaredRadius []float64
	// scanned counts the rows of earlier scans.
	scanned int
	ball

	// tiles holds the queries in the layout that [quantisedPrefilter] gives to rows.
	tiles     []int32
	cutoffs   [quantisedTile]int32 // of the current tile
	squares   []float64
	groups    []int32
	hits      []uint64
	passed    []queryRow
	distances []float64
}

type queryRow struct {
	query, row int
	squared    [1]float64
}

const (
	// ballRadius keeps every product, less half a square, within 32 bits.
	ballRadius = 30000
	// Fewer queries than this do not repay quantising the rows.
	minQuantisedQueries = 8
	// passedAtOnce pairs wait to be measured, in the first-level cache.
	passedAtOnce = 512
)

// scanBytes of quantised rows stay in the second-level cache while every tile of queries passes over them.
var scanBytes = threshold.Size{Normal: 128 << 10, Tiny: 256}

// filterTile lists the groups of rows that pass for some query, and returns the list's length. An entry is the group's
// first row, and then for each row a bit for each query. Narrow vectors may give a group an entry for every 16 queries.
// It has no portable version: without vectors, measuring in float64 is as fast.
var filterTile = portable[func(hits []uint64, tile, rows, cutoffs []int32, groups, pairs int) int](nil)

// NewRadiusFilter returns a filter in which every query's radius is infinite. It keeps the queries, of d values each.
func NewRadiusFilter(queries []float64, d int) *RadiusFilter {
	require(d > 0 && len(queries)%d == 0)
	return &RadiusFilter{queries: queries, d: d, squaredRadius: slices.Repeat([]float64{math.Inf(1)}, len(queries)/d)}
}

// Scan calls found for each query and row whose squared distance is no more than the query's
// squared radius, in rising order of row for each query. Found returns that query's new squared radius.
func (s *RadiusFilter) Scan(rows []float64, found func(query, row int, squared float64) (squaredRadius float64)) {
	n := wholeRows(rows, s.queries[:min(s.d, len(s.queries))])
	if s.scale == 0 && n > 0 && len(s.squaredRadius) >= minQuantisedQueries && s.d <= maxQuantisedColumns && filterTile.get() != nil {
		s.quantiseQueries(rows)
	}
	step := roundUp(1+scanBytes.Get()/(2*s.d+8), quantisedGroup)
	Resize(&s.distances, step)
	for first := 0; first < n; first += step {
		count := min(step, n-first)
		if s.tiles == nil {
			for query := range s.squaredRadius {
				s.measure(query, rows, first, count, found)
			}
			continue
		}
		s.quantiseRows(rows[first*s.d:][:count*s.d])
		for tile := 0; tile < len(s.squaredRadius); tile += quantisedTile {
			s.scanTile(tile, rows[:(first+count)*s.d], first, found)
		}
	}
	s.scanned += n
}

// scanTile tests the rows from first on against the tile that starts at the given query.
func (s *RadiusFilter) scanTile(tile int, rows []float64, first int, found func(int, int, float64) float64) {
	n, pairs := len(rows)/s.d, (s.d+1)/2
	for groups := s.groups; len(groups) > 0; {
		// Radii shrink fast at first, and a step tests against those that it starts with. So it takes no more rows than came before it.
		count := min(len(groups)/(quantisedGroup*(pairs+1)), max(4, (s.scanned+first)/quantisedGroup))
		const entry = 1 + quantisedGroup
		hits := Resize(&s.hits, count*entry*quantisedTile/16)
		s.setCutoffs(tile)
		listed := filterTile.get()(hits, s.tiles[tile*pairs:], groups, s.cutoffs[:], count, pairs)
		for hits = hits[:listed]; len(hits) > 0; hits = hits[entry:] {
			for i, hit := range hits[1:entry] {
				for row := first + int(hits[0]) + i; hit != 0 && row < n; hit &= hit - 1 {
					s.passed = append(s.passed, queryRow{query: tile + bits.TrailingZeros64(hit), row: row})
				}
			}
			if len(s.passed) >= passedAtOnce || len(hits) == entry {
				s.measurePassed(rows, found)
			}
		}
		first += count * quantisedGroup
		groups = groups[count*quantisedGroup*(pairs+1):]
	}
}

// measurePassed tests in float64 the pairs that have passed. All are measured first, so that none waits for the last one's verdict.
func (s *RadiusFilter) measurePassed(rows []float64, found func(int, int, float64) float64) {
	measure, d := rowDistances.get(), s.d
	for i := range s.passed {
		p := &s.passed[i]
		measure(p.squared[:], rows[p.row*d:], s.queries[p.query*d:][:d])
	}
	for _, p := range s.passed {
		if p.squared[0] <= s.squaredRadius[p.query] {
			s.squaredRadius[p.query] = found(p.query, p.row, p.squared[0])
		}
	}
	s.passed = s.passed[:0]
}

// measure tests count rows against one query in float64.
func (s *RadiusFilter) measure(query int, rows []float64, first, count int, found func(int, int, float64) float64) {
	rowDistances.get()(s.distances[:count], rows[first*s.d:], s.queries[query*s.d:][:s.d])
	for i, squared := range s.distances[:count] {
		if squared <= s.squaredRadius[query] {
			s.SetRadius(query, found(query, first+i, squared))
		}
	}
}

// SetRadius sets a query's squared radius. No row is within a negative one.
func (s *RadiusFilter) SetRadius(query int, squared float64) { s.squaredRadius[query] = squared }

// setCutoffs gives each query of a tile the product above which a row may be within its radius.
func (s *RadiusFilter) setCutoffs(tile int) {
	rounding := math.Sqrt(float64(s.d)) + 1 // The extra 1 is far more than float64's own.
	for i := range s.cutoffs {
		s.cutoffs[i] = math.MaxInt32
		if query := tile + i; query < len(s.squaredRadius) && s.squaredRadius[query] >= 0 {
			limit := s.scale*math.Sqrt(s.squaredRadius[query]) + rounding
			s.cutoffs[i] = int32(max((s.squares[query]-limit*limit)/2-2, math.MinInt32))
		}
	}
}

// RowDistances sets dst to each row's squared distance from a point, with the bits that a [RadiusFilter] finds.
func RowDistances(dst, rows, point []float64) {
	require(len(rows) == len(dst)*len(point))
	rowDistances.get()(dst, rows, point)
}

func (s *RadiusFilter) quantiseQueries(firstRows []float64) {
	s.ball = ballAround(s.d, s.queries, firstRows)
	if math.IsNaN(s.scale) {
		return
	}
	pairs, padded := (s.d+1)/2, roundUp(len(s.squaredRadius), quantisedTile)
	Resize(&s.tiles, padded*pairs)
	for query := range s.squaredRadius {
		place := s.tiles[query/quantisedTile*quantisedTile*pairs+query%quantisedTile:]
		s.squares = append(s.squares, float64(s.round(place, quantisedTile, s.queries[query*s.d:][:s.d])))
	}
}

// quantiseRows lays rows out in groups: minus half of each one's square, then their coordinates pair by pair.
func (s *RadiusFilter) quantiseRows(rows []float64) {
	n, size := len(rows)/s.d, (s.d+1)/2+1
	Resize(&s.groups, roundUp(n, quantisedGroup)*size)
	for i := range roundUp(n, quantisedGroup) {
		place := s.groups[i/quantisedGroup*quantisedGroup*size+i%quantisedGroup:]
		place[0] = -int32(s.round(place[quantisedGroup:], quantisedGroup, rows[min(i, n-1)*s.d:][:s.d]) / 2)
	}
}

// A ball quantises points: it projects them into itself, scales them and rounds them.
type ball struct {
	centre  []float64
	scale   float64 // NaN if float64 itself may overflow or underflow
	rounded []float32
	square  [1]float64
}

// ballAround returns a ball that holds some sets of points, except for outliers.
func ballAround(d int, sets ...[]float64) ball {
	b := ball{centre: MedianPoint(sets[0], d), rounded: make([]float32, roundUp(d, tileLanes)/2)}
	var radius float64
	for _, points := range sets {
		squares := make([]float64, len(points)/d)
		rowDistances.get()(squares, points, b.centre)
		slices.Sort(squares)
		radius = max(radius, 1.25*math.Sqrt(min(squares[len(squares)-1], 64*squares[len(squares)*9/10])))
	}
	b.scale = ballRadius / radius
	if !(radius > 0x1p-300 && radius < 0x1p300) {
		b.scale = math.NaN()
	}
	return b
}

// round writes a point's coordinates in pairs, a stride apart, and returns its squared length.
func (b *ball) round(pairs []int32, stride int, point []float64) (squares int64) {
	rowDistances.get()(b.square[:], point, b.centre)
	centre, factor := b.centre, min(b.scale, ballRadius/math.Sqrt(b.square[0]))
	if factor == 0 {
		// Its square overflowed, so its direction is found from a copy that is scaled down.
		point = floats.ScaleTo(make([]float64, len(point)), 0x1p-600, point)
		centre = floats.ScaleTo(make([]float64, len(point)), 0x1p-600, centre)
		factor = ballRadius / floats.Distance(point, centre, 2)
	}
	quantiseRows.get()(b.rounded, point, centre, factor, 1, 0)
	for j, bits := range b.rounded[:(len(point)+1)/2] {
		pair := int32(math.Float32bits(bits))
		even, odd := int64(int16(pair)), int64(pair>>16)
		pairs[j*stride] = pair
		squares += even*even + odd*odd
	}
	return squares
}
