package cluster

import (
	"math"
	"slices"

	"github.com/quarry/quarry/cluster/internal/geometry"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/metric"
)

// silhouetteRows is the most rows that a silhouette is taken over. Its cost grows with their square.
const silhouetteRows = 2000

// A Candidate is how well one k did.
type Candidate struct {
	K   int     `json:"k"`
	SSE float64 `json:"sse"`
	// Silhouette is the mean over up to 2,000 random rows, and 0 for one cluster.
	Silhouette float64 `json:"silhouette"`
}

// chooseK returns the result with the highest silhouette on a uniform sample.
func chooseK(results []*KMeansResult, uniform geometry.Points) *KMeansResult {
	rows := uniform.EvenlySpaced(silhouetteRows)
	var labellings [][]int64
	for _, result := range results {
		labellings = append(labellings, geometry.Labels(metric.Euclidean, result.points(), rows))
	}
	scores := silhouettes(labellings, geometry.Pairwise(metric.Euclidean, rows))
	chosen := results[firstGreatest(scores)]
	for i, result := range results {
		chosen.Candidates = append(chosen.Candidates, Candidate{result.K(), result.SSE, scores[i]})
	}
	return chosen
}

// silhouettes returns the mean silhouette of each way to label some rows. A row's is (b − a) / max(a, b),
// where a is its mean distance to the rest of its cluster, and b is that to the nearest other cluster.
func silhouettes(labellings [][]int64, distancesFrom func(row int) []float64) []float64 {
	var scorers []silhouette
	for _, labels := range labellings {
		scorers = append(scorers, newSilhouette(labels))
	}
	n := len(labellings[0])
	means := make([]float64, len(scorers))
	for row := range n {
		distances := distancesFrom(row)
		for i := range scorers {
			means[i] += scorers[i].score(row, distances) / float64(n)
		}
	}
	return means
}

// A silhouette scores the rows under one labelling.
type silhouette struct {
	labels        []int64
	sizes, totals []float64
}

func newSilhouette(labels []int64) silhouette {
	k := slices.Max(labels) + 1
	s := silhouette{labels, make([]float64, k), make([]float64, k)}
	for _, label := range labels {
		s.sizes[label]++
	}
	return s
}

// score is 0 for a row that is alone in its cluster, and when there is no other cluster.
func (s *silhouette) score(row int, distances []float64) float64 {
	clear(s.totals)
	for j, distance := range distances {
		s.totals[s.labels[j]] += distance
	}
	own := s.labels[row]
	outside := math.Inf(1)
	for c, size := range s.sizes {
		if size > 0 && c != int(own) {
			outside = min(outside, s.totals[c]/size)
		}
	}
	inside := s.totals[own] / (s.sizes[own] - 1)
	if s.sizes[own] > 1 && number.IsFinite(outside) && max(inside, outside) > 0 {
		return (outside - inside) / max(inside, outside)
	}
	return 0
}
