package cocluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/threshold"
)

// Centres are found on a sample of sampledLines, and linesPerGroup more for each group.
var sampledLines = threshold.Size{Normal: 1500, Tiny: 16}

const (
	linesPerGroup = 30
	// The first two starts take the best of carefulSeedings; later ones are there for variety.
	carefulSeedings = 6
	lloydPasses     = 6
)

// firstGroups groups the lines round centres in the embedding. Every other start looks only
// at the points' directions, so that a line's number of ones does not decide its group.
func (x *axis) firstGroups(embedded points, start int, random *rand.Rand) []int32 {
	byDirection, chosen := start%2 == 0, x.nonEmpty
	if n := sampledLines.Get() + linesPerGroup*x.groups; len(chosen) > n {
		chosen = make([]int32, n)
		for i := range chosen {
			chosen[i] = x.nonEmpty[random.IntN(len(x.nonEmpty))]
		}
	}
	sample := gather(nil, embedded, chosen, byDirection)
	seedings := 1
	if start < 2 {
		seedings = carefulSeedings
	}
	var best points
	least := math.Inf(1)
	for range seedings {
		centres := seedCentres(sample, x.groups, random)
		inertia := runLloyd(centres, sample)
		if inertia == least {
			break // The same best twice is seldom luck.
		}
		if inertia < least {
			best, least = centres, inertia
		}
	}

	groups := slices.Repeat([]int32{NoGroup}, x.lines)
	nearest := make([]int32, sampledLines.Get())
	for lines := range slices.Chunk(x.nonEmpty, len(nearest)) {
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
			numbers[group] = int32(len(former))
			former = append(former, int(group))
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
	squares := make([]float32, p.Rows)
	origin := make([]float32, p.Columns)
	for i := range squares {
		squares[i] = float32(squaredDistance(p.Row(i), origin))
	}
	return squares
}

// seedCentres is greedy k-means++: it draws a few points by their squared distance from the centres
// so far, and the one that leaves the least sum of those distances becomes the next centre.
func seedCentres(sample points, k int, random *rand.Rand) points {
	centres := kernel.Dense(make([]float32, k*sample.Columns), k, sample.Columns)
	distances := slices.Repeat([]float64{math.MaxFloat32}, sample.Rows)
	total := math.MaxFloat32 * float64(sample.Rows)
	trial := make([]float64, sample.Rows)
	kept := make([]float64, sample.Rows)
	squares := squaredLengths(sample)
	products := make([]float32, sample.Rows)
	for c := range k {
		least := math.Inf(1)
		for range 2 + int(math.Log(float64(k))) {
			drawn := 0
			for rest := total*random.Float64() - distances[0]; rest > 0 && drawn < len(distances)-1; rest -= distances[drawn] {
				drawn++
			}
			left := 0.0
			candidate := sample.Row(drawn)
			kernel.MulVec(products, sample, candidate)
			for i, distance := range distances {
				trial[i] = min(distance, math.Abs(float64(squares[i]+squares[drawn]-2*products[i])))
				left += trial[i]
			}
			if left < least {
				least = left
				trial, kept = kept, trial
				copy(centres.Row(c), candidate)
			}
		}
		total = least
		distances, kept = kept, distances
	}
	return centres
}

// runLloyd moves each centre to the mean of its points a few times, and returns the sum of their squared distances.
func runLloyd(centres, sample points) (inertia float64) {
	nearest := make([]int32, sample.Rows)
	sizes := make([]float32, centres.Rows)
	var before []int32
	for range lloydPasses {
		findNearest(nearest, centres, sample)
		if slices.Equal(nearest, before) {
			break
		}
		before = append(before[:0], nearest...)
		clear(sizes)
		for i, c := range nearest {
			sizes[c]++
			centre := centres.Row(int(c))
			share := 1 / sizes[c]
			for j, x := range sample.Row(i) {
				centre[j] += (x - centre[j]) * share
			}
		}
	}
	for i, c := range nearest {
		inertia += squaredDistance(sample.Row(i), centres.Row(int(c)))
	}
	return inertia
}

// findNearest sets the index of each point's nearest centre, which has the least c·c − 2 c·x.
func findNearest(nearest []int32, centres, p points) {
	const chunk = 128
	k := centres.Rows
	squares := squaredLengths(centres)
	products := make([]float32, chunk*k)
	for start := 0; start < p.Rows; start += chunk {
		n := min(chunk, p.Rows-start)
		kernel.Mul(kernel.Dense(products[:n*k], n, k), p.Part(start, 0, n, p.Columns), centres.T())
		for i := range n {
			least := float32(math.Inf(1))
			for c, product := range products[i*k:][:k] {
				if distance := squares[c] - 2*product; distance < least {
					nearest[start+i] = int32(c)
					least = distance
				}
			}
		}
	}
}
