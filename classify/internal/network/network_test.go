package network

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	const rows, step = 9, 1e-6
	random := rand.New(rand.NewPCG(1, 2))
	for _, sizes := range [][]int{{3, 1}, {4, 16, 1}, {5, 7, 6, 2}, {17, 20, 5}} {
		n, targets := newNetwork[float64](sizes, rows+2), make([]float64, rows)
		for i := range targets {
			targets[i] = float64(random.IntN(max(sizes[len(sizes)-1], 2)))
			for j := range n.input(i) {
				n.input(i)[j] = random.NormFloat64()
			}
		}
		var weights, rowWeights []float64
		for range rows * (len(sizes) % 2) {
			rowWeights = append(rowWeights, 3*random.Float64())
		}
		for _, w := range randomWeights(sizes, random) {
			weights = append(weights, float64(w))
		}
		loss := func(gradient []float64) float64 {
			n.forward(weights, rows)
			return n.backward(gradient, weights, targets, rowWeights)
		}
		gradient, unused := make([]float64, len(weights)), make([]float64, len(weights))
		loss(gradient)
		for i, w := range weights {
			weights[i] = w + step
			above := loss(unused)
			weights[i] = w - step
			want := (above - loss(unused)) / (2 * step)
			weights[i] = w
			if !(math.Abs(gradient[i]-want) < 1e-6) {
				t.Fatalf("%v: the gradient of weight %d is %v, want %v", sizes, i, gradient[i], want)
			}
		}
	}
}
