package kernel

// ClusterSums holds, for each centre c, Σ weight·(row − c) and Σ weight over the rows assigned to it.
// Summing differences keeps the precision that a large offset would cost. The zero value is empty.
type ClusterSums struct {
	sums []float64
	d    int
}

// clusterStride is the number of values kept for one centre: its sum, padded to whole vectors,
// and then its weight on a cache line of its own.
func clusterStride(d int) int { return roundUp(d, tileLanes) + tileLanes }

// Of returns one centre's sum and weight.
func (s ClusterSums) Of(centre int) (differences []float64, weight float64) {
	stride := clusterStride(s.d)
	row := s.sums[centre*stride:][:stride]
	return row[:s.d], row[stride-1]
}

var unitWeight = []float64{1}

// Add adds each row to the centre that its label names, and returns Σ weight·|row − centre|².
// The labels must be those that [Centres.Nearest] gave. Without weights, each is 1.
func (s *ClusterSums) Add(c *Centres, rows, weights []float64, labels []int32) float64 {
	stride := clusterStride(c.d)
	if len(s.sums) == 0 {
		*s = ClusterSums{PooledZeros(c.k * stride), c.d}
	}
	require(len(s.sums) == c.k*stride && len(rows) == len(labels)*c.d && (len(weights) == 0 || len(weights) == len(labels)))
	weightStep := 1
	if len(weights) == 0 {
		weights, weightStep = unitWeight, 0
	}
	add := addToClusters.get()
	if c.d <= tileLanes/2 {
		add = addToClusters[min(level, AVX2)] // The row fits the narrower vector, whose stores are quicker to read back.
	}
	return add(s.sums, rows, c.values, weights, labels, c.d, stride, weightStep)
}

// Merge adds the sums of other rows for the same centres. The other sums must not be used again.
func (s *ClusterSums) Merge(other ClusterSums) {
	if len(s.sums) == 0 {
		*s = other
	} else if len(other.sums) > 0 {
		AddScaled(s.sums, 1, other.sums)
		ReturnToPool(other.sums)
	}
}

var addToClusters = portable(func(sums, rows, centres, weights []float64, labels []int32, d, sumRow, weightStep int) (total float64) {
	for i, label := range labels {
		sum := sums[int(label)*sumRow:][:sumRow]
		row, weight := rows[i*d:][:d], weights[i*weightStep]
		squares := 0.0
		for j, c := range centres[int(label)*d:][:d] {
			difference := row[j] - c
			sum[j] += weight * difference
			squares += difference * difference
		}
		sum[sumRow-1] += weight
		total += weight * squares
	}
	return total
})
