package kernel

import "math"

// An AdamStep holds the numbers for one step of Adam with decoupled weight decay:
//
//	g = GradientScale·gradient + GradientOffset
//	m = Beta1·m + (1 − Beta1)·g
//	v = Beta2·v + (1 − Beta2)·g²
//	w = WeightFactor·w − LearningRate·m/(√v + Epsilon)
type AdamStep struct {
	GradientScale, GradientOffset float32
	Beta1, Beta2                  float32
	WeightFactor                  float32
	LearningRate, Epsilon         float32
}

// Apply updates the running means of the gradient and of its square, and then the weights.
func (s AdamStep) Apply(weights, means, squares, gradient []float32) {
	require(len(weights) == len(gradient) && len(means) == len(gradient) && len(squares) == len(gradient))
	adam.get()(weights, means, squares, gradient, s.GradientScale, s.GradientOffset, s.Beta1, s.Beta2, s.WeightFactor, s.LearningRate, s.Epsilon)
}

var adam = portable(func(weights, means, squares, gradient []float32, gradientScale, gradientOffset, beta1, beta2, weightFactor, learningRate, epsilon float32) {
	for i, sum := range gradient {
		g := sum*gradientScale + gradientOffset
		means[i] = g + beta1*(means[i]-g)
		squares[i] = g*g + beta2*(squares[i]-g*g)
		weights[i] = weightFactor*weights[i] - learningRate*means[i]/(float32(math.Sqrt(float64(squares[i])))+epsilon)
	}
})
