package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestExpAndLog(t *testing.T) {
	trials(t, 300, func(r *rand.Rand) {
		checkElementary[float64](t, r, 0x1p-52, 0x1p-1021)
		checkElementary[float32](t, r, 0x1p-23, 0x1p-125)
	})
}

func checkElementary[T Float](t *testing.T, r *rand.Rand, unit, flushed float64) {
	special := []float64{0, 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), 709.4, 710, -708, -746, 88.7, 89, -86.5, -104, 1e-42, 3e38, 1e308}
	src := make([]T, anySize(r))
	for i := range src {
		src[i] = T([]float64{special[r.IntN(len(special))], 1 + r.NormFloat64()/1e3, 30 * r.NormFloat64(), math.Exp(r.Float64()*160 - 80)}[r.IntN(4)])
	}
	compare := func(name string, vector func(dst, src []T), scalar func(float64) float64) {
		dst := append(make([]T, len(src)), 42)
		vector(dst[:len(src)], src)
		for i, x := range src {
			got, want := float64(dst[i]), float64(T(scalar(float64(x))))
			if got != want && math.IsNaN(got+want) != math.IsNaN(want) || math.Abs(got-want) > 3*unit*math.Abs(want)+flushed || math.IsInf(got, 0) != math.IsInf(want, 0) {
				t.Errorf("%s(%T %v) at level %v is %v, want %v", name, x, x, Level(), got, want)
			}
		}
		if dst[len(src)] != 42 {
			t.Errorf("%s at level %v wrote past its result", name, Level())
		}
	}
	compare("Exp", Exp[T], math.Exp)
	compare("Log", Log[T], math.Log)
}
