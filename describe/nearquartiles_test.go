package describe

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestBinsKeepTheQuartiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"normal":   random.NormFloat64,
		"skewed":   func() float64 { return math.Exp(20 * random.NormFloat64()) },
		"few":      func() float64 { return float64(random.IntN(4)) },
		"constant": func() float64 { return 7 },
		"huge":     func() float64 { return math.MaxFloat64 * (2*random.Float64() - 1) },
		"tiny":     func() float64 { return math.SmallestNonzeroFloat64 * float64(random.IntN(9)) },
	} {
		for range 50 {
			all := make([]weighted, 1+random.IntN(1<<random.IntN(13)))
			least, most := math.Inf(1), math.Inf(-1)
			for i := range all {
				x := draw()
				all[i], least, most = weigh(x, 1+random.Int64N(3)), min(least, x), max(most, x)
			}
			near := nearQuartiles(func(yield func(float64, int64) bool) {
				for _, item := range all {
					yield(valueOf(item), item.Value)
				}
			}, least, most)
			var got, want [3]float64
			got[0], got[1], got[2] = quartiles(near)
			want[0], want[1], want[2] = quartiles(all)
			if got != want {
				t.Fatalf("%d %s values gave %v, want %v", len(all), name, got, want)
			}
		}
	}
}
