// Package network trains and runs feed-forward networks of rectified units.
package network

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
)

// A network is layers of rectified units and a linear last one, with buffers for one batch of rows.
// Training runs it in float32, and prediction in float64.
type network[T kernel.Float] struct {
	sizes []int // of the input and of each layer
	// Each layer's values, and the loss's derivatives in them, have a row for each example. Values end in a 1, which carries the bias.
	values, deltas []kernel.Matrix[T]
	rows           int
}

// WeightCount returns the number of weights and biases of layers of these sizes, as a float since it may be huge.
func WeightCount(sizes []int) (n float64) {
	for l := 1; l < len(sizes); l++ {
		n += float64(sizes[l-1]+1) * float64(sizes[l])
	}
	return n
}

func newNetwork[T kernel.Float](sizes []int, maxRows int) *network[T] {
	n := &network[T]{sizes: sizes}
	for l, size := range sizes {
		stride := (size + 16) &^ 15 // with the 1, in whole vectors
		if l == len(sizes)-1 {
			stride = size
		}
		for _, list := range []*[]kernel.Matrix[T]{&n.values, &n.deltas} {
			*list = append(*list, kernel.Dense(kernel.Resize(new([]T), maxRows*stride), maxRows, stride))
		}
		if stride > size {
			for i := range maxRows {
				n.values[l].Row(i)[size] = 1
			}
		}
	}
	return n
}

// layer returns the part of all the weights, or of their gradient, that leads into layer l. Its last row is the bias.
func (n *network[T]) layer(all []T, l int) kernel.Matrix[T] {
	return kernel.Dense(all[int(WeightCount(n.sizes[:l])):], n.sizes[l-1]+1, n.sizes[l])
}

// randomWeights keeps the variance of the values the same from layer to layer.
func randomWeights(sizes []int, random *rand.Rand) (weights []float32) {
	for l := 1; l < len(sizes); l++ {
		deviation := math.Sqrt(2 / float64(sizes[l-1]+sizes[l]))
		for range (sizes[l-1] + 1) * sizes[l] {
			weights = append(weights, float32(deviation*random.NormFloat64()))
		}
	}
	return weights
}

// input returns the place for an example's features.
func (n *network[T]) input(i int) []T { return n.values[0].Row(i)[:n.sizes[0]] }

// forward returns the last layer's values for the first rows of the input.
func (n *network[T]) forward(weights []T, rows int) []T {
	n.rows = rows
	var values []T
	for l := 1; l < len(n.sizes); l++ {
		kernel.Mul(n.values[l].Part(0, 0, rows, n.sizes[l]), n.values[l-1].Part(0, 0, rows, n.sizes[l-1]+1), n.layer(weights, l))
		values = n.values[l].Data[:rows*n.values[l].Columns]
		if l < len(n.sizes)-1 {
			kernel.ZeroUnlessPositive(values, values)
		}
	}
	return values
}

// loss returns the summed loss of the last forward pass, and sets the last layer's deltas. With one output it is half
// the squared error, and with more the cross-entropy of their softmax; a target is then a class. RowWeights may be empty.
func (n *network[T]) loss(targets, rowWeights []T) (loss float64) {
	last := len(n.sizes) - 1
	outputs := n.sizes[last]
	deltas := n.deltas[last].Data[:n.rows*outputs]
	if outputs == 1 {
		for i, target := range targets {
			gap := n.values[last].Data[i] - target
			deltas[i] = gap
			loss += weightOf(rowWeights, i) * float64(gap*gap) / 2
		}
	} else {
		loss = crossEntropy(deltas, n.values[last].Data, targets, rowWeights)
	}
	for i, weight := range rowWeights {
		for c := range outputs {
			deltas[i*outputs+c] *= weight
		}
	}
	return loss
}

func weightOf[T kernel.Float](rowWeights []T, i int) float64 {
	if len(rowWeights) == 0 {
		return 1
	}
	return float64(rowWeights[i])
}

// backward sets gradient to that of the summed loss, and returns that loss.
func (n *network[T]) backward(gradient, weights, targets, rowWeights []T) (loss float64) {
	loss = n.loss(targets, rowWeights)
	for l := len(n.sizes) - 1; l > 0; l-- {
		deltas, below := n.deltas[l].Part(0, 0, n.rows, n.sizes[l]), n.sizes[l-1]
		kernel.Mul(n.layer(gradient, l), n.values[l-1].Part(0, 0, n.rows, below+1).T(), deltas)
		if l > 1 {
			kernel.Mul(n.deltas[l-1].Part(0, 0, n.rows, below), deltas, n.layer(weights, l).Part(0, 0, below, n.sizes[l]).T())
			used := n.rows * n.values[l-1].Columns
			kernel.ZeroUnlessPositive(n.deltas[l-1].Data[:used], n.values[l-1].Data[:used])
		}
	}
	return loss
}

// crossEntropy sets deltas to the probabilities less the truth. It overwrites the scores.
func crossEntropy[T kernel.Float](deltas, scores, targets, rowWeights []T) (loss float64) {
	classes := len(deltas) / len(targets)
	for i, target := range targets {
		row := scores[i*classes:][:classes]
		top := slices.Max(row)
		for c, score := range row {
			deltas[i*classes+c] = max(score-top, -50) // Anything less would go subnormal in the products.
		}
		loss += weightOf(rowWeights, i) * float64(top-row[int(target)])
	}
	kernel.Exp(deltas, deltas)
	totals := scores[:len(targets)]
	for i, target := range targets {
		row := deltas[i*classes:][:classes]
		var total T
		for _, x := range row {
			total += x
		}
		for c := range row {
			row[c] /= total
		}
		row[int(target)]--
		totals[i] = total
	}
	kernel.Log(totals, totals)
	for i, logTotal := range totals {
		loss += weightOf(rowWeights, i) * float64(logTotal)
	}
	return loss
}
