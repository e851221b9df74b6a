package triangular

import (
	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

// Inverse returns the inverse of the first n rows and columns. A column that is left out has a row and a column of zeros.
func (r Matrix) Inverse(n int) Matrix {
	inverse := New(n)
	from, to := r.View(), inverse.View()
	for end := n; end > 0; end -= panel {
		first := max(0, end-panel)
		for below := end; below < n; below += panel {
			kernel.AddMul(to.Part(first, below, end-first, n-below), from.Part(first, below, end-first, panel), to.Part(below, below, panel, n-below))
		}
		for i := end - 1; i >= first; i-- {
			row, pivot := inverse.Row(i)[i:], r.Row(i)[i]
			if pivot == 0 {
				clear(row)
				continue
			}
			kernel.AddVecMul(row[1:], r.Row(i)[i+1:end], to.Part(i+1, i+1, end-i-1, n-i-1))
			row[0] = -1
			floats.Scale(-1/pivot, row)
		}
	}
	return inverse
}

// Gram returns the upper triangle of AᵀA, for [Matrix.Cholesky].
func (r Matrix) Gram() Matrix {
	gram := New(r.N)
	for first := 0; first < r.N; first += panel {
		rest := r.N - first
		kernel.AddGram(gram.View().Part(first, first, rest, rest), r.View().Part(first, first, min(panel, rest), rest), nil)
	}
	return gram
}
