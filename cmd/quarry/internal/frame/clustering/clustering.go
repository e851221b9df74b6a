// Package clustering has the flags, result and figures that kmeans, gmm and canopy share.
package clustering

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/points"
	"github.com/quarry/quarry/table"
)

func PredictNearest(ctx context.Context, r *frame.Run, m *cluster.Model) (table.Result, error) {
	return points.Predict(ctx, r, m.Columns, m.Predict)
}

// ReadStart reads starting centres for the data's columns, which the file has by name, or else in order.
func ReadStart(ctx context.Context, r *frame.Run, path string, data table.Data) (centres [][]float64, err error) {
	// The layout is the file's own, as it is often an earlier result.
	options := table.Options{Named: data.Numbers, Decimal: r.TableOptions.Decimal, SkipBadRows: r.TableOptions.SkipBadRows, Stdin: r.Stdin()}
	in, err := table.Open(ctx, r.Session, []string{path}, options)
	if err != nil {
		return nil, fmt.Errorf("--init: %w", err)
	}
	request := table.Request{Sparse: in.Sparse(), KeepMissing: true}
	if !in.Sparse() {
		if request.Numbers, err = startColumns(in, data); err != nil {
			return nil, fmt.Errorf("--init: %w", err)
		}
	}
	start, err := in.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	if start.Sparse && points.CountsFromOne(data.Numbers) {
		start = points.WithoutColumnZero(start)
	}
	err = start.Blocks.Each(ctx, func(blocks []table.Block) error {
		for _, b := range blocks {
			if err := r.Session.Fit("the starting centres", 8*float64(len(centres)+b.Len)*float64(data.Width)); err != nil {
				return err
			}
			for i := range b.Len {
				centres = append(centres, denseRow(&b, i, data.Width))
			}
		}
		return nil
	})
	if err == nil && len(centres) == 0 {
		err = fmt.Errorf("--init: %s has no rows", path)
	}
	return centres, err
}

func startColumns(in *table.Input, data table.Data) ([]int, error) {
	var names []string
	for _, field := range frame.NumberFields(data) {
		names = append(names, field.Name)
	}
	numeric := in.NumericColumns()
	named, err := in.Match(names)
	isUnnamed := func(names []string) bool { return len(names) > 0 && names[0] == "c1" }
	if err != nil && len(numeric) == data.Width && (data.Sparse || isUnnamed(names) || isUnnamed(frame.ColumnNames(in, numeric))) {
		return numeric, nil
	}
	return named, err
}

func denseRow(b *table.Block, i, width int) []float64 {
	if len(b.Sparse.Ends) == 0 {
		return slices.Clone(b.Numbers[i*width:][:width])
	}
	row := make([]float64, width)
	b.Sparse.Fill(row, i, width)
	return row
}

func SayStarts(r *frame.Run, starts, sampled int, rows int64) {
	frame.Record(r, "restarts", starts)
	if starts > 1 && int64(sampled) < rows {
		r.Say("Kept the best of %d starts, tried on a sample of %s.", starts, frame.Count(sampled, "row"))
	} else if starts > 1 {
		r.Say("Kept the best of %d starts.", starts)
	}
}

// ListedWidth is the most columns of a sparse table that each get a column of the result.
const ListedWidth = 10000

// WriteClusters writes each cluster's number, size and centre.
func WriteClusters(ctx context.Context, r *frame.Run, found *cluster.Clustering, data table.Data) error {
	if found.Dominant != "" {
		r.Warn(fmt.Sprintf("column %q has nearly all of the variance, so the others hardly count; --scale weighs them alike", found.Dominant))
	}
	dense, sparse := found.Centres(), found.SparseCentres()
	fields := []table.Field{{Name: "cluster", Kind: table.Int}, {Name: "size", Kind: table.Int}}
	asList := sparse != nil && data.Width > ListedWidth
	if asList {
		fields = append(fields, table.Field{Name: "centre", Kind: table.TextList})
	} else {
		fields = append(fields, frame.NumberFields(data)...)
	}
	return r.WriteResult(ctx, table.NewResult(r.Session, fields, len(found.Sizes), func(c int, row *table.Row) {
		switch row.Int(int64(c)).Int(found.Sizes[c]); {
		case asList:
			var cells []string
			sparse.Row(c).DoNonZero(func(j, _ int, x float64) {
				cells = append(cells, strconv.Itoa(j)+":"+strconv.FormatFloat(x, 'g', -1, 64))
			})
			row.List(cells)
		case sparse != nil:
			row.Float(sparse.Row(c).Dense().RawVector().Data...)
		default:
			row.Float(dense[c]...)
		}
	}))
}
