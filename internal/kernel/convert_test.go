package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestConvert(t *testing.T) {
	trials(t, 100, func(r *rand.Rand) {
		wide := make([]float64, anySize(r))
		for i := range wide {
			wide[i] = r.NormFloat64() * []float64{1, 1e-42, 1e300}[r.IntN(3)]
		}
		checkConvert[float32](t, wide)
		checkConvert[float64](t, Convert(new([]float32), wide))
	})
}

func checkConvert[To, From Float](t *testing.T, values []From) {
	want := append(make([]To, len(values)), 42)
	room := slices.Clone(want)
	convertPortable(want, values)
	if got := Convert(&room, values)[:len(want)]; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
