// Package points has the flags and input of commands that learn from rows of numbers without a label.
package points

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/models"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Flags are those of the commands that learn a model from rows of numbers alone.
type Flags struct {
	id    *string
	Model models.Flags
	// widest is the most columns of a sparse table that the result lists.
	widest int
}

func NewFlags(r *frame.Run, scale *bool, seed *uint64, widest int) Flags {
	r.ScaleFlag(scale)
	id := r.IDFlag()
	r.SeedFlag(seed)
	return Flags{id, models.NewFlags(r), widest}
}

// Read is ReadNumbers, but refuses flags that would do nothing to a sparse table.
func Read(ctx context.Context, r *frame.Run, in *table.Input, id string) (table.Data, error) {
	if in.Sparse() && (r.Columns != "" || r.Ignore != "" && !strings.EqualFold(r.Ignore, "label")) {
		return table.Data{}, frame.Usagef("--columns and --ignore cannot choose among the columns of a sparse table")
	}
	return r.ReadNumbers(ctx, in, id)
}

// Read returns the input's points. A sparse table that counts from 1 loses its empty
// column 0, and the others are named by their indices, which a model then remembers.
func (f Flags) Read(ctx context.Context, r *frame.Run) (table.Data, error) {
	in, err := r.OpenTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	data, err := Read(ctx, r, in, *f.id)
	if err != nil || !data.Sparse || data.Width < 2 || data.Width > f.widest {
		return data, err
	}
	uses, err := usesOfColumnZero.Apply(data.Blocks, mr.None{}).One(ctx)
	if err != nil || uses[0] > 0 {
		return data, err
	}
	data = WithoutColumnZero(data)
	data.Numbers = indicesFromOne(data.Width)
	return data, nil
}

// Predict applies a model of the named columns to the input's rows. A model without names learnt from sparse rows.
func Predict(ctx context.Context, r *frame.Run, names []string, predict func(table.Data) (table.Result, error)) (table.Result, error) {
	in, err := r.OpenTable(ctx, names...)
	if err != nil {
		return table.Result{}, err
	}
	shifted := in.Sparse() && CountsFromOne(names)
	request := table.Request{Sparse: shifted || len(names) == 0, KeepMissing: true, Original: true, Unnumbered: true}
	if !request.Sparse {
		request.Numbers, err = in.Match(names)
	} else if !in.Sparse() {
		err = fmt.Errorf("the model learnt from sparse rows, and %s has none", in.Report().Description)
	}
	if err != nil {
		return table.Result{}, err
	}
	data, err := in.Read(ctx, request)
	if err != nil {
		return table.Result{}, err
	}
	if shifted {
		data = WithoutColumnZero(data)
	}
	return predict(data)
}

func indicesFromOne(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

func CountsFromOne(names []string) bool {
	return len(names) > 0 && slices.Equal(names, indicesFromOne(len(names)))
}

func WithoutColumnZero(data table.Data) table.Data {
	data.Blocks, data.Width = dropColumnZero.Apply(data.Blocks, mr.None{}), max(data.Width-1, 1)
	return data
}

var usesOfColumnZero = mr.Define("sparse.base", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	return mr.Aggregate(blocks, mr.VectorSum(1, func(_ *mr.Task, uses []float64, blocks []table.Block) {
		for _, b := range blocks {
			if slices.Contains(b.Sparse.Columns, 0) {
				uses[0]++
			}
		}
	}))
})

var dropColumnZero = mr.Define("sparse.shift", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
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
