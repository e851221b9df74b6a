package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestAdamFollowsItsFormula(t *testing.T) {
	trials(t, 30, func(r *rand.Rand) {
		gradient, _ := guardedVector[float32](r, anySize(r))
		n := len(gradient)
		state := slices.Repeat([]float32{2}, 3*n+1)
		AdamStep{GradientScale: 0.5, GradientOffset: 0.25, Beta1: 0.9, Beta2: 0.75, WeightFactor: 0.5, LearningRate: 3, Epsilon: 1}.Apply(state[:n], state[n:2*n], state[2*n:3*n], gradient)
		for i, sum := range gradient {
			g := float64(sum)/2 + 0.25
			mean, square := 1.8+0.1*g, 1.5+0.25*g*g
			got := []float64{float64(state[i]), float64(state[n+i]), float64(state[2*n+i]), float64(state[3*n])}
			if want := []float64{1 - 3*mean/(math.Sqrt(square)+1), mean, square, 2}; !floats.EqualApprox(got, want, 1e-5) {
				t.Fatalf("%v: got %v, want %v", Level(), got, want)
			}
		}
	})
}
