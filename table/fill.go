package table

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

// ErrMissingValue is the error for a missing value under [Request.StopAtMissing].
var ErrMissingValue = format.ErrMissingValue

// ReadFilled is [Input.Read] with each missing number replaced by the mean of its column, which takes a pass.
// Rows that have no number are left out. The report forgets earlier readings.
func (in *Input) ReadFilled(ctx context.Context, request Request) (Data, error) {
	in.readings, in.requests = nil, nil
	request.Optional = request.Numbers
	data, err := in.Read(ctx, request)
	if err != nil || !data.Partial {
		return data, err
	}
	means, err := Means(ctx, data)
	return Fill(data, means), err
}

// ReadLike reads from an input the numbers that some rows have, in the same way. If the
// input lacks values, they take the means of those rows. Finding that out takes a pass.
func ReadLike(ctx context.Context, in *Input, rows Data) (Data, error) {
	columns, err := in.Match(rows.Numbers)
	if err != nil {
		return Data{}, err
	}
	in.Adopt(rows.Schema)
	data, err := in.Read(ctx, Request{Numbers: columns, Optional: columns, Sparse: in.Sparse()})
	if err != nil || !data.Partial {
		return data, err
	}
	if _, err := columnSums.Apply(data.Blocks, data.Width).One(ctx); err != nil || len(in.Report().Filled) == 0 {
		return data, err
	}
	means, err := Means(ctx, rows)
	return Fill(data, means), err
}

// Means returns the mean of the values in each column of a dense table.
func Means(ctx context.Context, data Data) ([]float64, error) {
	sums, err := columnSums.Apply(data.Blocks, data.Width).One(ctx)
	if err != nil {
		return nil, err
	}
	means, counts := sums[:data.Width], sums[data.Width:]
	if j := slices.Index(counts, 0); j >= 0 {
		return nil, fmt.Errorf("%w, since column %q is empty in all of them", ErrNoRows, NumberNames(data.Numbers, data.Width)[j])
	}
	floats.Div(means, counts)
	return means, nil
}

// columnSums gives the sum of each column's values, and then their counts.
var columnSums = mr.Define("means", func(width int, blocks mr.Flow[Block]) mr.Flow[[]float64] {
	return mr.Aggregate(blocks, mr.VectorSum(2*width, func(_ *mr.Task, sums []float64, blocks []Block) {
		for _, b := range blocks {
			for row := range slices.Chunk(b.Numbers, width) {
				for j, x := range row {
					if !math.IsNaN(x) {
						sums[j] += x
						sums[width+j]++
					}
				}
			}
		}
	}))
})

// Fill replaces each missing number of a dense table with the value for its column. A row that has no number stays as it is.
func Fill(data Data, values []float64) Data {
	if !data.Sparse && len(values) == data.Width && data.Width > 0 {
		data.Blocks, data.Partial = fillJob.Apply(data.Blocks, values), false
	}
	return data
}

var fillJob = mr.Define("fill", func(values []float64, blocks mr.Flow[Block]) mr.Flow[Block] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []Block, out *mr.Out[Block]) error {
		filled := mr.Scratch[[]float64](t)
		for _, b := range blocks {
			if math.IsNaN(floats.Sum(b.Numbers)) {
				*filled = append((*filled)[:0], b.Numbers...)
				b.Numbers = *filled
				for row := range slices.Chunk(b.Numbers, len(values)) {
					fillRow(row, values)
				}
			}
			out.Emit(b)
		}
		return nil
	})
})

func fillRow(row, values []float64) {
	if floats.Count(math.IsNaN, row) == len(row) {
		return
	}
	for j, x := range row {
		if math.IsNaN(x) {
			row[j] = values[j]
		}
	}
}
