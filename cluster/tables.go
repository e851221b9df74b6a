package cluster

import (
	"context"
	"errors"
	"strconv"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// MaxListedWidth is the most columns of a sparse table that each get a column in [Clustering.Table].
const MaxListedWidth = 10000

// Table returns each cluster's number, size and centre. A sparse centre of over
// [MaxListedWidth] columns is one list of index:value.
func (c *Clustering) Table(session *mr.Session) table.Result {
	dense, sparse := c.Centres(), c.SparseCentres()
	asList := sparse != nil && c.Width > MaxListedWidth
	fields := []table.Field{{Name: "cluster", Kind: table.Int}, {Name: "size", Kind: table.Int}}
	if asList {
		fields = append(fields, table.Field{Name: "centre", Kind: table.TextList})
	} else {
		fields = append(fields, table.NumberFields(c.Columns, c.Width)...)
	}
	return table.NewResult(session, fields, len(c.Sizes), func(i int, row *table.Row) {
		row.Int(int64(i)).Int(c.Sizes[i])
		switch {
		case asList:
			var cells []string
			for column, x := range sparse.Row(i).All() {
				cells = append(cells, strconv.Itoa(column)+":"+strconv.FormatFloat(x, 'g', -1, 64))
			}
			row.List(cells)
		case sparse != nil:
			row.Float(sparse.Row(i).Dense().RawVector().Data...)
		default:
			row.Float(dense[i]...)
		}
	})
}

// Table returns each component's number, weight and mean.
func (m *Mixture) Table(session *mr.Session) table.Result {
	fields := []table.Field{{Name: "cluster", Kind: table.Int}, {Name: "weight", Kind: table.Float}}
	fields = append(fields, table.NumberFields(m.Columns, m.Width)...)
	means := m.Centres()
	return table.NewResult(session, fields, len(means), func(c int, row *table.Row) {
		row.Int(int64(c)).Float(m.Weights[c]).Float(means[c]...)
	})
}

// ErrNoCentres says that a table of starting centres has no rows.
var ErrNoCentres = errors.New("the table of starting centres has no rows")

// A CentreColumnsError says that a table of starting centres lacks some of the data's columns.
type CentreColumnsError struct{ error }

// Unwrap returns the error that names the columns.
func (e CentreColumnsError) Unwrap() error { return e.error }

// ReadCentres reads starting centres for the data, such as an earlier result. Columns are
// matched by name, or else in order if either table has no header.
func ReadCentres(ctx context.Context, in *table.Input, data table.Data) ([][]float64, error) {
	request := table.Request{Sparse: in.Sparse(), KeepMissing: true}
	if !in.Sparse() {
		columns, err := centreColumns(in, data)
		if err != nil {
			return nil, CentreColumnsError{err}
		}
		request.Numbers = columns
	}
	rows, err := in.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	if rows.Sparse && table.CountsFromOne(data.Numbers) {
		rows = table.WithoutColumnZero(rows)
	}
	var centres [][]float64
	err = rows.Blocks.Each(ctx, func(blocks []table.Block) error {
		for _, b := range blocks {
			if err := data.Session().Fit("the starting centres", 8*float64(len(centres)+b.Len)*float64(data.Width)); err != nil {
				return err
			}
			for i := range b.Len {
				centres = append(centres, table.DenseRow(&b, i, data.Width))
			}
		}
		return nil
	})
	if err == nil && len(centres) == 0 {
		return nil, ErrNoCentres
	}
	return centres, err
}

func centreColumns(in *table.Input, data table.Data) ([]int, error) {
	names := table.NumberNames(data.Numbers, data.Width)
	named, err := in.Match(names)
	numeric := in.NumericColumns()
	if err == nil || len(numeric) == 0 || len(numeric) != data.Width {
		return named, err
	}
	const firstWithoutHeader = "c1"
	if data.Sparse || names[0] == firstWithoutHeader || in.Columns()[numeric[0]].Name == firstWithoutHeader {
		return numeric, nil
	}
	return nil, err
}
