package table

import (
	"context"
	"slices"
	"strconv"

	"github.com/quarry/quarry/mr"
)

// PointColumns splits some of an input's columns into those that make a row's point and those that
// are left out, as ids or not numeric. If they were asked for by name, none is left out: text in one is then
// an error, with its line, when it is read.
func PointColumns(in *Input, columns []int, byName bool) (points, leftOut []int) {
	all := in.Columns()
	for _, i := range columns {
		if all[i].Role.IsQuantity() || byName {
			points = append(points, i)
		} else {
			leftOut = append(leftOut, i)
		}
	}
	return points, leftOut
}

// NumberNames returns a name for each of width numeric columns. Those past the given names, as
// sparse ones are, are named by their indices.
func NumberNames(names []string, width int) []string {
	all := make([]string, width)
	for i := copy(all, names); i < width; i++ {
		all[i] = strconv.Itoa(i)
	}
	return all
}

// NumberFields returns a field of floats for each of [NumberNames].
func NumberFields(names []string, width int) []Field {
	fields := make([]Field, width)
	for i, name := range NumberNames(names, width) {
		fields[i] = Field{Name: name, Kind: Float}
	}
	return fields
}

// DenseRow returns a copy of the numbers in a block's row i, with the zeros of a sparse row filled in up to the width.
func DenseRow(b *Block, i, width int) []float64 {
	if len(b.Sparse.Ends) == 0 {
		return slices.Clone(b.Numbers[i*width:][:width])
	}
	row := make([]float64, width)
	b.Sparse.Fill(row, i, width)
	return row
}

// DropUnusedColumnZero prepares sparse rows that count their columns from 1, as most LIBSVM files do.
// It drops the empty column 0 and names the others by their indices, which a model then remembers.
// That takes a pass. Dense rows, and sparse ones of over maxWidth columns, are returned as they are.
func DropUnusedColumnZero(ctx context.Context, data Data, maxWidth int) (Data, error) {
	if !data.Sparse || data.Width < 2 || data.Width > maxWidth {
		return data, nil
	}
	uses, err := usesOfColumnZero.Apply(data.Blocks, mr.None{}).One(ctx)
	if err != nil || uses[0] > 0 {
		return data, err
	}
	data = WithoutColumnZero(data)
	data.Numbers = indicesFromOne(data.Width)
	return data, nil
}

// CountsFromOne reports whether names are those that [DropUnusedColumnZero] gives.
// Further sparse rows for those columns must then go through [WithoutColumnZero].
func CountsFromOne(names []string) bool {
	return len(names) > 0 && slices.Equal(names, indicesFromOne(len(names)))
}

// WithoutColumnZero drops column 0 of sparse rows, and moves the others down by one.
func WithoutColumnZero(data Data) Data {
	data.Blocks = shiftColumns.Apply(data.Blocks, mr.None{})
	data.Width = max(data.Width-1, 1)
	return data
}

func indicesFromOne(n int) []string { return NumberNames(nil, n+1)[1:] }

var usesOfColumnZero = mr.Define("sparse.base", func(_ mr.None, blocks mr.Flow[Block]) mr.Flow[[]float64] {
	return mr.Aggregate(blocks, mr.VectorSum(1, func(_ *mr.Task, uses []float64, blocks []Block) {
		for _, b := range blocks {
			if slices.Contains(b.Sparse.Columns, 0) {
				uses[0]++
			}
		}
	}))
})

var shiftColumns = mr.Define("sparse.shift", func(_ mr.None, blocks mr.Flow[Block]) mr.Flow[Block] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []Block, out *mr.Out[Block]) error {
		shifted := mr.Scratch[SparseRows](t)
		for _, b := range blocks {
			*shifted = SparseRows{Ends: shifted.Ends[:0], Columns: shifted.Columns[:0], Values: shifted.Values[:0]}
			for i := range b.Len {
				columns, values := b.Sparse.Row(i)
				for j, column := range columns {
					if column > 0 {
						shifted.Columns = append(shifted.Columns, column-1)
						shifted.Values = append(shifted.Values, values[j])
					}
				}
				shifted.Ends = append(shifted.Ends, uint32(len(shifted.Values)))
			}
			b.Sparse = *shifted
			out.Emit(b)
		}
		return nil
	})
})
