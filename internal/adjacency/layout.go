package adjacency

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/mr"
)

const (
	// stripeLinks is the most links in an average stripe, and partitionLinks about the most in a partition.
	stripeLinks    = 1 << 19
	partitionLinks = 1 << 20
	// stripeBytes is the most that the sums of a stripe may take.
	stripeBytes = 4 << 20
	// sampleStride is how many distinct links a sampled one stands for.
	sampleStride = 1 << 12
)

// A Layout says which partition holds which links. It follows from the links alone,
// not from their order. Pass it in a job's parameters.
type Layout struct {
	shape Shape
	// A stripe is 1<<shift targets, and firsts holds the first partition of each.
	shift  uint
	firsts []int32
	pieces []piece
}

// A piece is a partition: the links into a stripe from the sources below end that no earlier piece has.
type piece struct {
	stripe int32
	end    uint32
}

// lastEnd is the end of a stripe's last piece.
const lastEnd = math.MaxUint32

// Plan lays out a matrix of rows whose first two ids are a source and a target.
func Plan(ctx context.Context, rows mr.Dataset[dictionary.Block], shape Shape) (Layout, error) {
	if shape.Reversed {
		shape.Sources, shape.Targets = shape.Targets, shape.Sources
	}
	l, links := Layout{shape: shape, shift: sideBits}, shape.Links
	if shape.Symmetric {
		links *= 2
	}
	for l.shift > 0 && (shape.SumBytes<<l.shift > stripeBytes || links/int64(l.stripes()) > stripeLinks) {
		l.shift--
	}
	sources := make([][]uint32, l.stripes())
	if links > partitionLinks {
		samples, err := sampleJob.Apply(rows, shape).Collect(ctx)
		if err != nil {
			return l, err
		}
		for _, link := range samples {
			sources[link.target>>l.shift] = append(sources[link.target>>l.shift], link.source)
		}
	}
	for stripe, sample := range sources {
		slices.Sort(sample)
		l.firsts = append(l.firsts, int32(len(l.pieces)))
		pieces := len(sample)*sampleStride/partitionLinks + 1
		for i := 1; i < pieces; i++ {
			l.pieces = append(l.pieces, piece{int32(stripe), sample[i*len(sample)/pieces]})
		}
		l.pieces = append(l.pieces, piece{int32(stripe), lastEnd})
	}
	return l, nil
}

func (l *Layout) stripes() int { return max(l.shape.Targets-1, 0)>>l.shift + 1 }

// targetsOf returns the first target of a partition's stripe, and how many it has.
func (l *Layout) targetsOf(partition int) (first, n int) {
	first = int(l.pieces[partition].stripe) << l.shift
	return first, min(1<<l.shift, l.shape.Targets-first)
}

type link struct{ source, target uint32 }

// sampleJob picks links by their hash, so that neither order nor repeats change the sample.
var sampleJob = mr.Define("adjacency.sample", func(shape Shape, rows mr.Flow[dictionary.Block]) mr.Flow[link] {
	return mr.Distinct(mr.FlatMap(rows, func(block dictionary.Block, out *mr.Out[link]) {
		shape.eachWay(&block, func(sources, targets []uint32, _ bool) {
			for i, target := range targets[:len(sources)] {
				hash := (uint64(sources[i])<<32 | uint64(target)) * 0x9e3779b97f4a7c15
				if (hash^hash>>32)*0xd1b54a32d192ed03 < math.MaxUint64/sampleStride {
					out.Emit(link{sources[i], target})
				}
			}
		})
	}))
})
