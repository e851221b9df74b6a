package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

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
}

func (o KNNOptions) completed() (KNNOptions, error) {
	o.K, o.Distance = cmp.Or(o.K, DefaultNeighbours), cmp.Or(o.Distance, metric.Euclidean)
	if o.K < 0 {
		return o, fmt.Errorf("cannot find %d neighbours", o.K)
	}
	return o, o.Distance.Validate()
}

// A Neighbour is a training row near a query.
type Neighbour struct {
	Row      int64
	Distance float64
	label    float64
}

// A Neighbourhood is a query's nearest rows, nearest first. Of two at the same distance, the earlier row is first.
type Neighbourhood struct {
	Query   int64
	Nearest []Neighbour
}

// Neighbours finds exactly the K nearest rows to each query. The queries and their answers must fit
// in memory; the rows are streamed. If queries is nil, each row is a query, and is not its own neighbour.
func Neighbours(ctx context.Context, rows table.Data, queries *table.Data, options KNNOptions) ([]Neighbourhood, error) {
	o, err := options.completed()
	if err != nil {
		return nil, err
	}
	asked := *cmp.Or(queries, &rows)
	switch {
	case asked.Sparse != rows.Sparse || !rows.Sparse && asked.Width != rows.Width:
		return nil, errors.New("the queries and the rows must have the same columns")
	case o.Scale && !rows.Sparse:
		m, err := moments.Of(ctx, rows, false)
		if err != nil {
			return nil, err
		}
		scaling, err := moments.Standardising(m.Mean(), m.Deviation())
		if err != nil {
			return nil, err
		}
		rows, asked = scaling.Data(rows), scaling.Data(asked)
	}
	s := space{distance: o.Distance, width: max(rows.Width, asked.Width), allSparse: rows.Sparse}
	among, of := unlabelled.Apply(rows.Blocks, mr.None{}), unlabelled.Apply(asked.Blocks, mr.None{})
	if o.Scale && rows.Sparse {
		// Sparse rows are scaled just as labelled ones are.
		rows.Blocks, rows.Text = labelAlike.Apply(rows.Blocks, mr.None{}), []string{"label"}
		m, err := NearestNeighbours(ctx, learn.Examples{Data: rows, Label: "label", Regress: true}, o)
		if err != nil {
			return nil, err
		}
		s, among, of = m.space(), m.training, m.Encoder.Encode(asked)
	}
	found, err := searchRows(ctx, s, among, of, o.K, queries == nil)
	if err == nil && len(found.neighbourhoods) == 0 {
		err = errors.New("there is no complete row to find the neighbours of")
	}
	return found.neighbourhoods, err
}

var labelAlike = mr.Define("knn.label", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.Map(blocks, func(b table.Block) table.Block {
		b.Text = [][]string{slices.Repeat([]string{"0"}, b.Len)}
		return b
	})
})

var unlabelled = mr.Define("knn.rows", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[learn.Rows] {
	return mr.Map(blocks, func(b table.Block) learn.Rows { return learn.Rows{Block: b} })
})

// nearest holds each query's best rows so far, in a heap with the worst on top.
type nearest [][]Neighbour

func compareNeighbours(a, b Neighbour) int {
	return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.Row, b.Row))
}

func (a *Neighbour) worseThan(b *Neighbour) bool {
	return a.Distance > b.Distance || a.Distance == b.Distance && a.Row > b.Row
}

// offer considers a row, and returns the distance beyond which none need be offered.
func (n nearest) offer(query, k int, row Neighbour) (reach float64) {
	heap := n[query]
	if i := len(heap); i < k {
		for heap = append(heap, row); i > 0 && row.worseThan(&heap[(i-1)/2]); i = (i - 1) / 2 {
			heap[i], heap[(i-1)/2] = heap[(i-1)/2], row
		}
		if n[query] = heap; len(heap) < k {
			return math.Inf(1)
		}
	} else if heap[0].worseThan(&row) {
		i := 0
		for child := 1; child < k; i, child = child, 2*child+1 {
			if child+1 < k && heap[child+1].worseThan(&heap[child]) {
				child++
			}
			if !heap[child].worseThan(&row) {
				break
			}
			heap[i] = heap[child]
		}
		heap[i] = row
	}
	return heap[0].Distance
}

type queryBatch struct {
	space
	points
	k       int
	notSelf bool
}

// nearestRows is exact in the aggregator's sense too: rows have a total order, so one set of
// heaps serves all of a task's partitions, and their reach keeps tightening.
var nearestRows = mr.Define("knn.search", func(q queryBatch, blocks mr.Flow[learn.Rows]) mr.Flow[nearest] {
	return mr.Aggregate(blocks, mr.Aggregator[learn.Rows, nearest]{
		Zero: func() nearest { return make(nearest, len(q.rows)) },
		Add: func(t *mr.Task, best *nearest, blocks []learn.Rows) {
			room := mr.Scratch[searchRoom](t)
			for i := range blocks {
				b := &blocks[i]
				q.compare(q.points, q.space.points(b, false, &room.pointRoom), room, func(query, row int, distance float64) float64 {
					n := Neighbour{Row: b.Row(row), Distance: distance}
					if len(b.Classes) > 0 {
						n.label = float64(b.Classes[row])
					} else if len(b.Values) > 0 {
						n.label = b.Values[row]
					}
					if q.notSelf && n.Row == q.rows[query] {
						return math.Inf(1)
					}
					return best.offer(query, q.k, n)
				})
			}
		},
		Merge: func(best, later *nearest) {
			for query, heap := range *later {
				for _, n := range heap {
					best.offer(query, q.k, n)
				}
			}
		},
		Exact: true,
	})
})
