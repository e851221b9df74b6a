package kernel

import "math"

// An AdamStep holds the numbers for one step of Adam with decoupled weight decay.
type AdamStep struct {
	// The gradient is taken times Factor, plus Floor.
	Factor, Floor float32
	// Memory and SquareMemory are the shares of the running means that are kept, and Kept is that of the weights.
	Memory, SquareMemory, Kept float32
	Size, Epsilon              float32
}

// Take updates the running means of the gradient and of its square, and then the weights.
func (s AdamStep) Take(weights, means, squares, gradient []float32) {
	require(len(weights) == len(gradient) && len(means) == len(gradient) && len(squares) == len(gradient))
	adam.get()(weights, means, squares, gradient, s.Factor, s.Floor, s.Memory, s.SquareMemory, s.Kept, s.Size, s.Epsilon)
}

var adam = portable(func(weights, means, squares, gradient []float32, factor, floor, memory, squareMemory, kept, size, epsilon float32) {
	for i, sum := range gradient {
		g := sum*factor + floor
		means[i] = g + memory*(means[i]-g)
		squares[i] = g*g + squareMemory*(squares[i]-g*g)
		weights[i] = kept*weights[i] - size*means[i]/(float32(math.Sqrt(float64(squares[i])))+epsilon)
	}
})
