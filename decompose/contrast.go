package decompose

import (
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A contrasting is one pass of ICA. For g = tanh of the scores, it adds up gᵀ·x over standardised rows x; then g; then g².
type contrasting struct {
	standard moments.Scaling
	// unmixing has a row for each component, and takes x to the scores.
	unmixing matrix
	// rough takes the products in float32, at twice the speed.
	rough bool
}

var contrast = mr.Define("ica.step", func(c contrasting, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	partial := contrastIn[float64]
	if c.rough {
		partial = contrastIn[float32]
	}
	return mr.Aggregate(partial(c, blocks), mr.VectorSum(c.size(), func(_ *mr.Task, sums []float64, parts [][]float64) {
		for _, part := range parts {
			kernel.AddScaled(sums, 1, part)
		}
	}))
})

func (c contrasting) size() int { return len(c.unmixing.Data) + 2*kernel.Padded(c.unmixing.Rows) }

// contrastIn gives the sums of a few thousand rows at a time, which float32 can still add up.
func contrastIn[T kernel.Float](c contrasting, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	const mostRows = 2048
	k, d := c.unmixing.Rows, c.unmixing.Columns
	width, piece := kernel.Padded(k), max(64, 2048/d) // Short rows stay in the first-level cache.
	directions, zeros := kernel.Dense(kernel.Resize(new([]T), d*width), d, width), make([]float64, width)
	kernel.Transpose(directions.Part(0, 0, d, k), kernel.Dense(kernel.Convert(new([]T), c.unmixing.Data), k, d))
	return mr.MapPartitions(blocks, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[[]float64]) error {
		s := mr.Scratch[struct {
			wide, sums             []float64
			rows, scores, products []T
		}](t)
		sums, products, rows := kernel.Resize(&s.sums, c.size()), kernel.Dense(kernel.Resize(&s.products, k*d), k, d), 0
		emit := func() {
			copy(sums, kernel.Convert(&s.wide, products.Data))
			out.Emit(sums)
			clear(sums[k*d:])
			clear(products.Data)
			rows = 0
		}
		for b := range in.Records() {
			for numbers := range slices.Chunk(b.Numbers, piece*d) {
				n := len(numbers) / d
				x := kernel.Dense(kernel.Convert(&s.rows, c.standard.Apply(&s.wide, numbers)), n, d)
				g := kernel.Dense(kernel.Resize(&s.scores, n*width), n, width)
				kernel.Mul(g, x, directions)
				kernel.Tanh(g.Data, g.Data)
				kernel.AddMul(products, g.Part(0, 0, n, k).T(), x)
				kernel.AddDeviations(sums[k*d:][:width], sums[k*d+width:], kernel.Convert(&s.wide, g.Data), zeros)
			}
			if rows += b.Len; rows >= mostRows {
				emit()
			}
		}
		emit()
		return nil
	})
}
