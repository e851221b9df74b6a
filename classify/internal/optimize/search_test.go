package optimize

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

type identity struct{}

func (identity) Solve([]float64)        {}
func (identity) Exact() bool            { return false }
func (identity) NewtonPoint() []float64 { return nil }

func TestAFullHistoryHoldsTheLatestSteps(t *testing.T) {
	const size, memory = 30, 3
	s := NewSearch(make([]float64, size), Options{Tolerance: 1e-14, Memory: memory})
	s.Precondition(identity{})
	var points, gradients [][]float64
	for range 1000 {
		// The function is 1 + Σ (j + 1)·(x[j] − 1)²/2.
		value, gradient := 1.0, make([]float64, size)
		for j, x := range s.Trial {
			gradient[j] = float64(j+1) * (x - 1)
			value += gradient[j] * (x - 1) / 2
		}
		s.Update(value, gradient, nil)
		if s.Done {
			break
		}
		if len(points) == 0 || !slices.Equal(s.Point, points[len(points)-1]) {
			points, gradients = append(points, slices.Clone(s.Point)), append(gradients, gradient)
		}
		for i, past := range s.history {
			at := len(points) - len(s.history) + i
			if !slices.Equal(past.move, floats.SubTo(make([]float64, size), points[at], points[at-1])) ||
				!slices.Equal(past.change, floats.SubTo(make([]float64, size), gradients[at], gradients[at-1])) {
				t.Fatalf("after %d steps, place %d of the history does not hold step %d", len(points)-1, i, at)
			}
		}
	}
	if len(points) < 3*memory || !s.Converged || math.Abs(s.Value-1) > 1e-12 {
		t.Errorf("the value is %v after %d steps", s.Value, len(points)-1)
	}
}
