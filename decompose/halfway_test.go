package decompose

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/testkit"
)

func TestAHalvedStepTurnsByHalfTheAngleWhateverTheSigns(t *testing.T) {
	turn := func(angle, secondSign float64) matrix {
		sine, cosine := math.Sincos(angle)
		return kernel.Dense([]float64{cosine, sine, -sine * secondSign, cosine * secondSign}, 2, 2)
	}
	for _, sign := range []float64{1, -1} {
		got, err := halfway(turn(0.2, 1), turn(0.8, sign))
		testkit.Check(t, err)
		if want := turn(0.5, sign); !floats.EqualApprox(got.Data, want.Data, 1e-12) {
			t.Errorf("with a sign of %v: got %v, want %v", sign, got.Data, want.Data)
		}
	}
}
