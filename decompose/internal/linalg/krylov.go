package linalg

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

const (
	// oversampling is how many directions are followed beyond those that are wanted.
	oversampling = 6
	// krylovBlocks is how many blocks of directions are held before the search restarts from the best two.
	krylovBlocks = 5
)

// A Krylov search finds the leading eigenvectors of a symmetric matrix that it can only multiply
// by. It starts from a random block, as a randomised SVD does, but keeps what earlier
// passes found, which takes far fewer passes where eigenvalues lie close.
type Krylov struct {
	Size, Wanted int
	MaxPasses    int
	Tolerance    float64
	Seed         uint64
	// Multiply returns the products of the matrix with some rows.
	Multiply func(rows Matrix) (Matrix, error)
	// Report is told the largest residual of each pass, relative to its eigenvalue.
	Report func(pass int, residual float64)
}

func blockRows(wanted, size int) int { return min(kernel.Padded(wanted+oversampling), size) }

// KrylovRows returns the most directions that a search holds.
func KrylovRows(wanted, size int) int { return krylovBlocks * blockRows(wanted, size) }

// Solve runs the search.
func (k Krylov) Solve() (found Eigenpairs, err error) {
	block := blockRows(k.Wanted, k.Size)
	// The first n rows of basis are orthonormal, and images holds their products with the matrix.
	basis, images := New(krylovBlocks*block, k.Size), New(krylovBlocks*block, k.Size)
	n := 0
	next := Random(rand.New(rand.NewPCG(k.Seed, 0)), block, k.Size)
	for !found.Converged && found.Passes < k.MaxPasses {
		added := extendBasis(basis, n, next)
		if added == 0 {
			found.Converged = true
			break
		}
		multiplied, err := k.Multiply(basis.Part(n, 0, added, k.Size))
		if err != nil {
			return found, err
		}
		copy(images.Data[n*k.Size:], multiplied.Data[:added*k.Size])
		n += added
		found.Passes++

		// Rayleigh-Ritz: the best vectors within the basis are the eigenvectors of the matrix projected onto it.
		restart := n+block > basis.Rows
		kept := min(block, n)
		if restart {
			kept = 2 * block
		}
		projected := Product(firstRows(basis, n), firstRows(images, n).T())
		kernel.Mirror(projected)
		ritz, err := byQL(projected, kept)
		if err != nil {
			return found, err
		}
		vectors := Product(ritz.Vectors, firstRows(basis, n))
		vectorImages := Product(ritz.Vectors, firstRows(images, n))
		if restart {
			copy(basis.Data, vectors.Data)
			copy(images.Data, vectorImages.Data)
			n = kept
		}

		// The residuals A·v − λ·v are the next directions.
		next = firstRows(vectorImages, min(block, kept))
		// The floor is what rounding leaves of the largest eigenvalue.
		floor := 1e-13 * ritz.Values[0] / max(k.Tolerance, 1e-13)
		var worst float64
		for i := range next.Rows {
			kernel.AddScaled(next.Row(i), -ritz.Values[i], vectors.Row(i))
			if i < k.Wanted {
				worst = max(worst, floats.Norm(next.Row(i), 2)/max(ritz.Values[i], floor))
			}
		}
		k.Report(found.Passes, worst)
		found.Values, found.Vectors = ritz.Values[:k.Wanted], firstRows(vectors, k.Wanted)
		found.Converged = worst <= k.Tolerance
	}
	return found, nil
}

// extendBasis adds to the first n rows of basis, which are orthonormal, whatever is new in the candidates,
// and returns how many rows that makes. It is Gram-Schmidt, done twice against rounding.
func extendBasis(basis Matrix, n int, candidates Matrix) (added int) {
	for i := range candidates.Rows {
		kernel.Normalise(candidates.Row(i))
	}
	for range 2 {
		if n > 0 {
			overlaps := Product(candidates, firstRows(basis, n).T())
			floats.Scale(-1, overlaps.Data)
			kernel.AddMul(candidates, overlaps, firstRows(basis, n))
		}
		added = 0
		for i := range candidates.Rows {
			row := candidates.Row(i)
			if added > 0 {
				overlaps := make([]float64, added)
				kernel.MulVec(overlaps, firstRows(candidates, added), row)
				floats.Scale(-1, overlaps)
				kernel.AddVecMul(row, overlaps, firstRows(candidates, added))
			}
			if kernel.Normalise(row) > 1e-8 {
				copy(candidates.Row(added), row)
				added++
			}
		}
		if added == 0 {
			return 0
		}
		candidates = firstRows(candidates, added)
	}
	copy(basis.Data[n*basis.Columns:], candidates.Data[:added*basis.Columns])
	return added
}
