package parquetfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Spark ML stores a vector as a structure of four columns. A dense one has only values. A sparse
// one also has a size, and the index of each value. Both are read as one list with all its zeros.
var vectorFields = []string{".type", ".size", ".indices", ".values"}

// isVector reports whether the leaves of a structure are those of a Spark ML vector.
func isVector(name string, leaves []Column) bool {
	return slices.EqualFunc(leaves, vectorFields, func(leaf Column, field string) bool {
		return leaf.Name == name+field && leaf.IsNumber() && leaf.Unreadable == "" && leaf.IsList() == (field == ".indices" || field == ".values")
	})
}

// foldVectors replaces the four columns of each vector by its values, which keep the size and the indices as their parts.
func (f *Footer) foldVectors() {
	for i := 0; i < len(f.Columns); i++ {
		if !f.Columns[i].vector {
			continue
		}
		first := i + 1 - len(vectorFields)
		f.Columns[i].parts = slices.Clone(f.Columns[first+1 : i])
		f.Columns = slices.Delete(f.Columns, first, i)
		for g := range f.Groups {
			chunks := f.Groups[g].Chunks
			chunks[i].parts = slices.Clone(chunks[first+1 : i])
			f.Groups[g].Chunks = slices.Delete(chunks, first, i)
		}
		i = first
	}
}

// A vectorReader reads the parts of a vector beside its values.
type vectorReader struct {
	sizes, indices Reader[float64]
	positions      []float64
}

func (v *vectorReader) reset(source *Source, column *Column, chunk Chunk) {
	v.sizes.Reset(source, &column.parts[0], chunk.parts[0])
	v.indices.Reset(source, &column.parts[1], chunk.parts[1])
}

func (v *vectorReader) skip(rows int) error { return cmp.Or(v.sizes.Skip(rows), v.indices.Skip(rows)) }

// spreadVector fills in the zeros of the vector whose stored values end dst, from start on.
func (r *Reader[T]) spreadVector(dst []T, start int) (_ []T, err error) {
	v := r.vector
	var size [1]float64
	if err := v.sizes.Read(size[:]); err != nil {
		return nil, err
	}
	if v.positions, _, err = v.indices.AppendList(v.positions[:0]); err != nil {
		return nil, err
	}
	if math.IsNaN(size[0]) { // It is dense, or null.
		return dst, nil
	}
	if size[0] > maxListLength {
		return nil, fmt.Errorf("a vector is over the limit of %d members", maxListLength)
	}
	errIndices := func() error { return damaged("the indices of a sparse vector do not fit its values") }
	if len(v.positions) != len(dst)-start || size[0] < float64(len(v.positions)) {
		return nil, errIndices()
	}
	end := int(size[0])
	dst = slices.Grow(dst, end-len(v.positions))[:start+end]
	vector := dst[start:]
	// Indices rise, so each value moves right, and past none that is yet to move.
	for i, position := range slices.Backward(v.positions) {
		if !(position >= float64(i) && position < float64(end)) {
			return nil, errIndices()
		}
		at := int(position)
		vector[at] = vector[i]
		r.fillZeros(vector[at+1 : end])
		end = at
	}
	r.fillZeros(vector[:end])
	return dst, nil
}

func (r *Reader[T]) fillZeros(dst []T) {
	for i := range dst {
		dst[i] = r.zero
	}
}
