package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheSieveMissesNoRowInReach(t *testing.T) {
	trials(t, 120, func(r *rand.Rand) {
		n, queries, d := 1+anySize(r), 1+anySize(r)%150, 1+anySize(r)%70
		points := normals(r, (n+queries)*d)
		scale, offset, grid := math.Pow(10, float64(r.IntN(200)-100)), []float64{0, 1e9}[r.IntN(2)], r.IntN(2) == 0
		for i, x := range points {
			if grid {
				x = math.Round(x) // Many distances then tie with the reach.
			}
			if r.IntN(40*d) == 0 {
				x *= math.Pow(10, float64(r.IntN(200)))
			}
			points[i] = (x + offset) * scale
		}
		// Each query's reach follows its second nearest row.
		sift := func(sieve *Sieve) (calls [][2]int) {
			nearest := slices.Repeat([][2]float64{{math.Inf(1), math.Inf(1)}}, queries)
			for _, rows := range [][]float64{points[:n/2*d], points[n/2*d : n*d]} {
				sieve.Sift(rows, func(query, row int, squared float64) float64 {
					calls = append(calls, [2]int{query, row})
					nearest[query] = [2]float64{min(nearest[query][0], squared), max(nearest[query][0], squared)}
					return nearest[query][1]
				})
			}
			slices.SortStableFunc(calls, func(a, b [2]int) int { return a[0] - b[0] })
			return calls
		}
		plain := NewSieve(points[n*d:], d)
		plain.scale = math.NaN()
		if got, want := sift(NewSieve(points[n*d:], d)), sift(plain); !slices.Equal(got, want) {
			t.Fatalf("%v, d=%d, scale %v: %d pairs, want %d", Level(), d, scale, len(got), len(want))
		}
	})
}

func TestZeroUnlessPositive(t *testing.T) {
	trials(t, 20, func(r *rand.Rand) {
		signs, _ := fencedVector[float32](r, anySize(r))
		dst, intact := fencedVector[float32](r, len(signs))
		check := expect(t, "ZeroUnlessPositive", Dense(dst, len(dst), 1), intact, func(i, _ int) float32 { return dst[i] * min(max(signs[i], 0), 1) })
		ZeroUnlessPositive(dst, signs)
		check()
	})
}
