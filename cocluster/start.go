package cocluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
)

const (
	// Centres are found on a sample of sampledLines, and linesPerGroup more for each group.
	sampledLines  = 1500
	linesPerGroup = 30
	// The first two starts take the best of carefulSeedings; later ones are there for variety.
	carefulSeedings = 6
	recentrings     = 6
)

// firstGroups groups the lines round centres in the embedding. Every other start looks only
// at the points' directions, so that a line's number of ones does not decide its group.
func (x *axis) firstGroups(embedded points, start int, random *rand.Rand) []int32 {
	byDirection, chosen := start%2 == 0, x.filled
	if n := sampledLines + linesPerGroup*x.groups; len(chosen) > n {
		chosen = make([]int32, n)
		for i := range chosen {
			chosen[i] = x.filled[random.IntN(len(x.filled))]
		}
	}
	sample, seedings := gather(nil, embedded, chosen, byDirection), 1
	if start < 2 {
		seedings = carefulSeedings
	}
	var best points
	least := math.Inf(1)
	for range seedings {
		centres := spreadCentres(sample, x.groups, random)
		scatter := recentre(centres, sample)
		if scatter == least {
			break // The same best twice is seldom chance.
		}
		if scatter < least {
			best, least = centres, scatter
		}
	}

	groups, nearest := slices.Repeat([]int32{NoGroup}, x.lines), make([]int32, sampledLines)
	for lines := range slices.Chunk(x.filled, len(nearest)) {
		sample = gather(sample.Data, embedded, lines, byDirection)
		findNearest(nearest, best, sample)
		for i, line := range lines {
			groups[line] = nearest[i]
		}
	}
	renumber(groups, x.groups)
	return groups
}

// renumber numbers groups in the order of their first lines, and returns the former numbers of those in use.
func renumber(groups []int32, n int) (former []int) {
	numbers := slices.Repeat([]int32{NoGroup}, n)
	for line, group := range groups {
		if group == NoGroup {
			continue
		}
		if numbers[group] == NoGroup {
			numbers[group], former = int32(len(former)), append(former, int(group))
		}
		groups[line] = numbers[group]
	}
	return former
}

// gather copies some lines' points to a buffer.
func gather(buffer []float32, embedded points, lines []int32, unitLength bool) points {
	gathered := kernel.Dense(kernel.Resize(&buffer, len(lines)*embedded.Columns), len(lines), embedded.Columns)
	for i, line := range lines {
		copy(gathered.Row(i), embedded.Row(int(line)))
	}
	if unitLength {
		scales := squaredLengths(gathered)
		for i, square := range scales {
			scales[i] = float32(1 / math.Sqrt(float64(square)+1e-30))
		}
		kernel.ScaleRows(gathered, gathered, scales)
	}
	return gathered
}

func squaredDistance(a, b []float32) float64 {
	var sum float32
	for i, x := range b[:len(a)] {
		sum += (a[i] - x) * (a[i] - x)
	}
	return float64(sum)
}

func squaredLengths(p points) []float32 {
	squares, origin := make([]float32, p.Rows), make([]float32, p.Columns)
	for i := range squares {
		squares[i] = float32(squaredDistance(p.Row(i), origin))
	}
	return squares
}

// spreadCentres is greedy k-means++: of a few points drawn by their squared distance
// from the centres so far, the one that leaves the least becomes the next.
func spreadCentres(sample points, k int, random *rand.Rand) points {
	centres := kernel.Dense(make([]float32, k*sample.Columns), k, sample.Columns)
	gaps, total := slices.Repeat([]float64{math.MaxFloat32}, sample.Rows), math.MaxFloat32*float64(sample.Rows)
	trial, kept := make([]float64, sample.Rows), make([]float64, sample.Rows)
	squares, products := squaredLengths(sample), make([]float32, sample.Rows)
	for c := range k {
		least := math.Inf(1)
		for range 2 + int(math.Log(float64(k))) {
			drawn := 0
			for rest := total*random.Float64() - gaps[0]; rest > 0 && drawn < len(gaps)-1; rest -= gaps[drawn] {
				drawn++
			}
			left, candidate := 0.0, sample.Row(drawn)
			kernel.MulVec(products, sample, candidate)
			for i, gap := range gaps {
				trial[i] = min(gap, math.Abs(float64(squares[i]+squares[drawn]-2*products[i])))
				left += trial[i]
			}
			if left < least {
				least, trial, kept = left, kept, trial
				copy(centres.Row(c), candidate)
			}
		}
		total, gaps, kept = least, kept, gaps
	}
	return centres
}

// recentre moves each centre to the mean of its points a few times, and returns their scatter.
func recentre(centres, sample points) (scatter float64) {
	nearest, sizes := make([]int32, sample.Rows), make([]float32, centres.Rows)
	var before []int32
	for range recentrings {
		if findNearest(nearest, centres, sample); slices.Equal(nearest, before) {
			break
		}
		before = append(before[:0], nearest...)
		clear(sizes)
		for i, c := range nearest {
			sizes[c]++
			centre, share := centres.Row(int(c)), 1/sizes[c]
			for j, x := range sample.Row(i) {
				centre[j] += (x - centre[j]) * share
			}
		}
	}
	for i, c := range nearest {
		scatter += squaredDistance(sample.Row(i), centres.Row(int(c)))
	}
	return scatter
}

func findNearest(nearest []int32, centres, p points) {
	const chunk = 128
	k := centres.Rows
	squares, products := squaredLengths(centres), make([]float32, chunk*k)
	for start := 0; start < p.Rows; start += chunk {
		n := min(chunk, p.Rows-start)
		kernel.Mul(kernel.Dense(products[:n*k], n, k), p.Part(start, 0, n, p.Columns), centres.T())
		for i := range n {
			least := float32(math.Inf(1))
			for c, product := range products[i*k:][:k] {
				if gap := squares[c] - 2*product; gap < least {
					nearest[start+i], least = int32(c), gap
				}
			}
		}
	}
}
