package decompose

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/decompose/internal/linalg"
	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/internal/reblock"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Most of FastICA's passes go on getting near the answer, which a sample of the rows can do.
var (
	minStartRows          = threshold.Size{Normal: 20_000, Tiny: 100}
	startRowsPerComponent = threshold.Size{Normal: 100, Tiny: 10}
)

const (
	// maxStartShare is the largest sample that repays its passes.
	maxStartShare = 0.25
	// startTolerance is loose, since the sample's answer is itself only near the table's.
	startTolerance = 0.01
)

// firstRotation returns the rotation that a sample of the rows gives, or for a small table a random one.
func firstRotation(ctx context.Context, data table.Data, whiten Projection, rows float64, o Options) (matrix, error) {
	k := whiten.K()
	random, err := linalg.NearestRotation(linalg.Random(rand.New(rand.NewPCG(o.Seed, 0)), k, k))
	share := float64(max(minStartRows.Get(), k*startRowsPerComponent.Get())) / rows
	if err != nil || share > maxStartShare {
		return random, err
	}
	cached, err := whitenedSample.Apply(data.Blocks, sampleParams{whiten, share}).Cache(ctx)
	if err != nil {
		return matrix{}, err
	}
	defer cached.Release()
	sample := table.Data{Blocks: cached.Dataset, Width: k}
	m, err := moments.Of(ctx, sample, true)
	if err != nil || m.Count <= int64(k) {
		return random, err
	}
	// Newton's steps need rows that are exactly white, so the sample is whitened again.
	s := columnStats{mean: m.Mean(), deviation: m.Deviation(), covariance: kernel.Dense(m.Covariance(), k, k)}
	if slices.Min(s.deviation) < 0.1 || s.rank() < k {
		return random, nil // The sample lacks a direction that only a few rows have.
	}
	whitening, err := s.whitening(k, false)
	if err != nil {
		return matrix{}, err
	}
	// The sample's own axes are arbitrary, so the start is turned into them.
	start, err := linalg.NearestRotation(linalg.Product(random, whitening.T()))
	if err != nil {
		return matrix{}, err
	}
	onSample := ICAResult{Projection: Projection{Mean: s.mean}}
	rotation, err := onSample.rotate(ctx, sample, start, whitening, float64(m.Count), Options{Iterations: fullSteps(k), Tolerance: startTolerance})
	if err != nil {
		return matrix{}, err
	}
	return linalg.NearestRotation(linalg.Product(rotation, whitening))
}

type sampleParams struct {
	whiten Projection
	share  float64
}

// whitenedSample picks rows by their values, so that neither their order nor the file's format matters.
var whitenedSample = mr.Define("ica.sample", func(p sampleParams, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	k, d := p.whiten.K(), len(p.whiten.Mean)
	onto := newProjector(p.whiten.weights(), p.whiten.Mean)
	picked := mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		kept := mr.Scratch[table.Block](t)
		for _, b := range blocks {
			kept.Len, kept.Numbers = 0, kept.Numbers[:0]
			for row := range slices.Chunk(b.Numbers, d) {
				if float64(xxh3.Hash(codec.Bytes(row))) < p.share*0x1p64 {
					kept.Len, kept.Numbers = kept.Len+1, append(kept.Numbers, row...)
				}
			}
			if kept.Len == 0 {
				continue
			}
			scores := onto.scores(kept, mr.Scratch[projectScratch](t))
			kept.Numbers = kept.Numbers[:0]
			for i := range kept.Len {
				kept.Numbers = append(kept.Numbers, scores.Row(i)[:k]...)
			}
			out.Emit(*kept)
		}
		return nil
	})
	const blockRows = 256
	return reblock.Join(picked, blockRows)
})
