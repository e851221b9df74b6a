package decompose

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
)

const (
	// oversampling is how many directions are followed beyond those that are wanted.
	oversampling = 6
	// krylovBlocks is how many blocks of directions are held before the best two are kept.
	krylovBlocks = 5
)

// A krylov search finds the leading eigenvectors of a matrix that it can only multiply
// by. It starts from a random block, as a randomised SVD does, but keeps what earlier
// passes found, which takes far fewer passes where eigenvalues lie close.
type krylov struct {
	size, wanted int
	passes       int
	tolerance    float64
	seed         uint64
	// multiply returns the products of the matrix with some rows.
	multiply func(rows matrix) (matrix, error)
	// report is told the largest residual of each pass, relative to its eigenvalue.
	report func(pass int, residual float64)
}

type eigenpairs struct {
	values    []float64
	vectors   matrix
	passes    int
	converged bool
}

func krylovBlock(wanted, size int) int { return min(kernel.Padded(wanted+oversampling), size) }

func (k krylov) solve() (found eigenpairs, err error) {
	block := krylovBlock(k.wanted, k.size)
	fresh := randomMatrix(rand.New(rand.NewPCG(k.seed, 0)), block, k.size)
	space, images := newMatrix(krylovBlocks*block, k.size), newMatrix(krylovBlocks*block, k.size)
	top := func(m matrix, n int) matrix { return m.Part(0, 0, n, m.Columns) }
	for held := 0; !found.converged && found.passes < k.passes; {
		added := extend(space, held, fresh)
		if found.converged = added == 0; found.converged {
			break
		}
		multiplied, err := k.multiply(space.Part(held, 0, added, k.size))
		if err != nil {
			return found, err
		}
		copy(images.Data[held*k.size:], multiplied.Data[:added*k.size])
		held, found.passes = held+added, found.passes+1

		// The best vectors within the space, and by how much each fails to be an eigenvector.
		kept := min(block, held)
		if held+block > space.Rows {
			kept = 2 * block
		}
		projected := product(top(space, held), top(images, held).T())
		kernel.Mirror(projected)
		values, mixtures, err := eigen(projected, kept)
		if err != nil {
			return found, err
		}
		vectors, residuals := product(mixtures, top(space, held)), product(mixtures, top(images, held))
		if kept > block {
			copy(space.Data, vectors.Data)
			copy(images.Data, residuals.Data)
			held = kept
		}
		var worst float64
		fresh = top(residuals, min(block, kept))
		for i := range fresh.Rows {
			if kernel.AddScaled(fresh.Row(i), -values[i], vectors.Row(i)); i < k.wanted {
				// The floor is what rounding leaves of the largest eigenvalue.
				worst = max(worst, floats.Norm(fresh.Row(i), 2)/max(values[i], 1e-13*values[0]/max(k.tolerance, 1e-13)))
			}
		}
		k.report(found.passes, worst)
		found.values, found.vectors, found.converged = values[:k.wanted], top(vectors, k.wanted), worst <= k.tolerance
	}
	return found, nil
}

// extend adds to the first held rows of space, which are orthonormal, whatever is new in the
// fresh rows, and returns how many rows that makes. Each projection is made twice, against rounding.
func extend(space matrix, held int, fresh matrix) (added int) {
	d := space.Columns
	for i := range fresh.Rows {
		kernel.Normalise(fresh.Row(i))
	}
	for range 2 {
		if old := space.Part(0, 0, held, d); held > 0 {
			overlaps := product(fresh, old.T())
			floats.Scale(-1, overlaps.Data)
			kernel.AddMul(fresh, overlaps, old)
		}
		added = 0
		for i := range fresh.Rows {
			row := fresh.Row(i)
			if earlier := fresh.Part(0, 0, added, d); added > 0 {
				overlaps := make([]float64, added)
				kernel.MulVec(overlaps, earlier, row)
				floats.Scale(-1, overlaps)
				kernel.AddVecMul(row, overlaps, earlier)
			}
			if kernel.Normalise(row) > 1e-8 {
				copy(fresh.Row(added), row)
				added++
			}
		}
		if fresh = fresh.Part(0, 0, added, d); added == 0 {
			return 0
		}
	}
	copy(space.Data[held*d:], fresh.Data[:added*d])
	return added
}
