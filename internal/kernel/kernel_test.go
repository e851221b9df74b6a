package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTheVariableOnlyLowersTheLevel(t *testing.T) {
	for wanted, want := range map[string]InstructionSet{"": AVX2, "avx512": AVX2, "avx2": AVX2, "portable": Portable} {
		if got := chosenLevel([]InstructionSet{Portable, AVX2}, wanted); got != want {
			t.Errorf("%q chose %v, want %v", wanted, got, want)
		}
	}
}

// trials runs a seeded check n times at each level.
func trials(t *testing.T, n int, check func(r *rand.Rand)) {
	EachLevel(func() {
		t.Run(Level().String(), func(*testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			for i := 0; i < n && !t.Failed(); i++ {
				check(r)
			}
		})
	})
}

// anySize favours the sizes around a vector's, and now and then passes the largest block.
func anySize(r *rand.Rand) int { return r.IntN([]int{4, 20, 20, 70, 70, 300}[r.IntN(6)]) }

// guarded returns a matrix of small whole numbers, on which arithmetic is exact,
// with NaNs around each row to catch a stray read or write.
func guarded[T Float](r *rand.Rand, rows, columns int, transposed bool) (m Matrix[T], intact func() bool) {
	if transposed {
		m, intact = guarded[T](r, columns, rows, false)
		return m.T(), intact
	}
	const margin = 17
	all := Dense(make([]T, (rows+2)*(columns+margin)), rows+2, columns+margin)
	for i := range all.Data {
		all.Data[i] = T(math.NaN())
	}
	m = all.Part(1, r.IntN(margin), rows, columns)
	for i := range rows {
		for j := range columns {
			m.Row(i)[j] = T(r.IntN(15) - 7)
		}
	}
	return m, func() bool {
		numbers := 0
		for _, x := range all.Data {
			if !math.IsNaN(float64(x)) {
				numbers++
			}
		}
		return numbers == rows*columns
	}
}

func guardedVector[T Float](r *rand.Rand, n int) ([]T, func() bool) {
	m, intact := guarded[T](r, 1, n, false)
	return m.Row(0), intact
}

func (m Matrix[T]) at(i, j int) T { return m.Data[i*m.RowStep+j*m.ColumnStep] }

// expect records what each element should become, and returns the check to make afterwards.
func expect[T Float](t *testing.T, what string, m Matrix[T], intact func() bool, element func(i, j int) T) (check func()) {
	var want []T
	for n := range m.Rows * m.Columns {
		want = append(want, element(n/m.Columns, n%m.Columns))
	}
	return func() {
		t.Helper()
		for n, w := range want {
			if got := m.at(n/m.Columns, n%m.Columns); got != w {
				t.Errorf("%s of %d×%d %T at level %v: element %d is %v, want %v", what, m.Rows, m.Columns, w, Level(), n, got, w)
				return
			}
		}
		if !intact() {
			t.Errorf("%s of %d×%d at level %v wrote outside its result", what, m.Rows, m.Columns, Level())
		}
	}
}
