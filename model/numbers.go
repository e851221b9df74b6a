package model

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// ReadNumbers is [Model.ReadRows] for a model of the named numeric columns.
// A model without names learnt from sparse rows.
func ReadNumbers(ctx context.Context, source Source, names []string) (table.Data, error) {
	in, err := source.Table(ctx, names...)
	if err != nil {
		return table.Data{}, err
	}
	oneBased := in.Sparse() && len(names) > 0 && slices.Equal(names, indicesFromOne(len(names)))
	request := table.Request{Sparse: oneBased || len(names) == 0, KeepMissing: true, Original: true, Unnumbered: true}
	if !request.Sparse {
		request.Numbers, err = in.Match(names)
	} else if !in.Sparse() {
		err = fmt.Errorf("the model learnt from sparse rows, and %s has none", in.Report().Description)
	}
	if err != nil {
		return table.Data{}, err
	}
	data, err := in.Read(ctx, request)
	if err != nil || !oneBased {
		return data, err
	}
	return withoutColumnZero(data), nil
}

// DropUnusedColumnZero prepares sparse rows that count their columns from 1, as most LIBSVM files do. It drops the
// empty column 0 and names the others by their indices, by which [ReadNumbers] later knows to do the same.
// That takes a pass. Any other data is returned as it is.
func DropUnusedColumnZero(ctx context.Context, data table.Data) (table.Data, error) {
	if !data.Sparse || data.Width < 2 {
		return data, nil
	}
	uses, err := usesOfColumnZero.Apply(data.Blocks, mr.None{}).One(ctx)
	if err != nil || uses[0] > 0 {
		return data, err
	}
	data = withoutColumnZero(data)
	data.Numbers = indicesFromOne(data.Width)
	return data, nil
}

func indicesFromOne(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

func withoutColumnZero(data table.Data) table.Data {
	data.Blocks = shiftColumns.Apply(data.Blocks, mr.None{})
	data.Width = max(data.Width-1, 1)
	return data
}

var usesOfColumnZero = mr.Define("sparse.zero", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	return mr.Aggregate(blocks, mr.VectorSum(1, func(_ *mr.Task, uses []float64, blocks []table.Block) {
		for _, b := range blocks {
			if slices.Contains(b.Sparse.Columns, 0) {
				uses[0]++
			}
		}
	}))
})

var shiftColumns = mr.Define("sparse.renumber", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		s := mr.Scratch[table.SparseRows](t)
		for _, b := range blocks {
			s.Columns, s.Values = s.Columns[:0], s.Values[:0]
			for i := range kernel.Resize(&s.Ends, b.Len) {
				columns, values := b.Sparse.Row(i)
				for j, column := range columns {
					if column > 0 {
						s.Columns, s.Values = append(s.Columns, column-1), append(s.Values, values[j])
					}
				}
				s.Ends[i] = uint32(len(s.Values))
			}
			b.Sparse = *s
			out.Emit(b)
		}
		return nil
	})
})
