package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quarry/quarry/classify/internal/neighbours"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// DefaultNeighbours is the default of KNNOptions.K.
const DefaultNeighbours = 5

// KNNOptions configure [Neighbours] and [NearestNeighbours].
type KNNOptions struct {
	K        int             `json:"k"`
	Distance metric.Distance `json:"distance"` // Euclidean by default
	// Scale standardises each numeric column by the training rows.
	Scale bool `json:"scale"`
	// NoScale keeps [NearestNeighbours] from setting Scale, as it does where the columns' units plainly differ.
	NoScale bool `json:"-"`
}

func (o KNNOptions) withDefaults() (KNNOptions, error) {
	o.K, o.Distance = cmp.Or(o.K, DefaultNeighbours), cmp.Or(o.Distance, metric.Euclidean)
	if o.K < 0 {
		return o, fmt.Errorf("cannot find %d neighbours", o.K)
	}
	return o, o.Distance.Validate()
}

// A Neighbour is a training row near a query: its Row number, its Distance and, if it has one, its Label.
type Neighbour = neighbours.Neighbour

// A Neighbourhood is a Query's number and its Nearest rows, nearest first. Of two at the same distance, the earlier row is first.
type Neighbourhood = neighbours.Neighbourhood

// Neighbours finds exactly the K nearest rows to each query. The queries and their answers must fit
// in memory; the rows are streamed. If queries is nil, each row is a query, and is not its own neighbour.
func Neighbours(ctx context.Context, rows table.Data, queries *table.Data, options KNNOptions) ([]Neighbourhood, error) {
	rows = rows.Complete()
	o, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	queryData := cmp.Or(queries, &rows).Complete()
	switch {
	case queryData.Sparse != rows.Sparse || !rows.Sparse && queryData.Width != rows.Width:
		return nil, errors.New("the queries and the rows must have the same columns")
	case o.Scale && !rows.Sparse:
		m, err := moments.Of(ctx, rows, false)
		if err == nil {
			err = moments.Check(m.Deviation(), moments.Names(rows.Numbers).Of)
		}
		if err != nil {
			return nil, err
		}
		scaling := moments.Standardising(m.Mean(), m.Deviation())
		rows, queryData = scaling.Data(rows), scaling.Data(queryData)
	}
	s := neighbours.Space{Distance: o.Distance, Width: max(rows.Width, queryData.Width), AllSparse: rows.Sparse}
	rowBlocks, queryBlocks := unlabelled.Apply(rows.Blocks, mr.None{}), unlabelled.Apply(queryData.Blocks, mr.None{})
	if o.Scale && rows.Sparse {
		// Sparse rows are scaled just as labelled ones are.
		rows.Blocks, rows.Text = addConstantLabel.Apply(rows.Blocks, mr.None{}), []string{"label"}
		m, err := NearestNeighbours(ctx, learn.Examples{Data: rows, Label: "label", Regress: true}, o)
		if err != nil {
			return nil, err
		}
		s, rowBlocks, queryBlocks = m.space(), m.training, m.Encoder.Encode(queryData)
	}
	found, err := neighbours.Search(ctx, s, rowBlocks, queryBlocks, o.K, queries == nil)
	if err == nil && len(found.Neighbourhoods) == 0 {
		err = errors.New("there is no complete row to find the neighbours of")
	}
	return found.Neighbourhoods, err
}

var addConstantLabel = mr.Define("knn.label", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.Map(blocks, func(b table.Block) table.Block {
		b.Text = [][]string{slices.Repeat([]string{"0"}, b.Len)}
		return b
	})
})

var unlabelled = mr.Define("knn.rows", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[learn.Rows] {
	return mr.Map(blocks, func(b table.Block) learn.Rows { return learn.Rows{Block: b} })
})
