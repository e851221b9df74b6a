package relation

import "testing"

func TestDeltaIsInclusiveInDecimal(t *testing.T) {
	for _, c := range []struct {
		low, high, delta float64
		want             bool
	}{
		{0.7, 0.8, 0.1, true},
		{0.7, 0.8000000000000002, 0.1, false},
		{7e-20, 8e-20, 1e-20, true},
		{1e12 + 0.1, 1e12 + 0.4, 0.3, true},
		{1e12 + 0.1, 1e12 + 0.4, 0.2999, false},
		{-1e308, 1e308, 1e308, false},
		{1, 1.0000000000000002, 0, false},
	} {
		if got := within(c.low, c.high, c.delta); got != c.want {
			t.Errorf("%+v", c)
		}
	}
}
