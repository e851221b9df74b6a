package adjacency

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/mr"
)

const (
	// stripeLinks is the most links in an average narrow stripe, and pieceLinks about the most in a piece.
	stripeLinks = 1 << 19
	pieceLinks  = 1 << 20
	// narrowBits sizes the largest narrow stripe, and stripeBytes is the most that the sums of any may take.
	narrowBits  = 16
	stripeBytes = 4 << 20
	// Stripes are widened while there are manyStripes, until each has linksPerLine for each line of the vector.
	manyStripes  = 32
	linksPerLine = 4
	cacheLine    = 64
	// sampleStride is how many distinct links a sampled one stands for.
	sampleStride = 1 << 12
)

// A Layout says which partition holds which links. It follows from the links alone,
// not from their order. Pass it in a job's parameters.
type Layout struct {
	shape Shape
	// A stripe is 1<<shift targets.
	shift   uint
	widened bool
	pieces  []piece
	// stripeOf holds each partition's stripe.
	stripeOf []int32
}

// A piece is what one task sorts: the links into a stripe from the sources below end that no
// earlier piece has. A partition is one piece or, in a widened stripe, several.
type piece struct {
	partition int32
	end       uint32
}

// lastEnd is the end of a stripe's last piece.
const lastEnd = math.MaxUint32

// Plan lays out a matrix of rows whose first two ids are a source and a target.
func Plan(ctx context.Context, rows mr.Dataset[dictionary.Block], shape Shape) (Layout, error) {
	if shape.Reversed {
		shape.Sources, shape.Targets = shape.Targets, shape.Sources
	}
	l, links := Layout{shape: shape, shift: narrowBits}, shape.Links
	if shape.Symmetric {
		links *= 2
	}
	for l.shift > 0 && (shape.SumBytes<<l.shift > stripeBytes || links/int64(l.stripes()) > stripeLinks) {
		l.shift--
	}
	most, piecesTogether := pieceLinks, 1
	if wide := l.widen(links); wide.widened {
		// Pieces that are joined again can be small enough to be sorted in the cache.
		l, most = wide, pieceLinks/4
		piecesTogether = int(2*links/int64(l.stripes()))/most + 1
	}
	sources := make([][]uint32, l.stripes())
	if links > pieceLinks {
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
		pieces := len(sample)*sampleStride/most + 1
		for i := range pieces {
			if i%piecesTogether == 0 {
				l.stripeOf = append(l.stripeOf, int32(stripe))
			}
			next := piece{int32(len(l.stripeOf) - 1), lastEnd}
			if i+1 < pieces {
				next.end = sample[(i+1)*len(sample)/pieces]
			}
			l.pieces = append(l.pieces, next)
		}
	}
	return l, nil
}

// widen returns a layout with wider stripes, if that would pay. Each stripe reads the whole vector, and once
// that has outgrown the cache it is quicker to read it less often, even for sums in a slower cache.
func (l *Layout) widen(links int64) Layout {
	wide, vectorLines := *l, int64(l.shape.Sources)*int64(l.shape.SumBytes)/cacheLine
	eachLinks := func() int64 { return links / int64(wide.stripes()) }
	for 2*l.shape.SumBytes<<wide.shift <= stripeBytes &&
		wide.stripes() >= manyStripes && eachLinks() < linksPerLine*vectorLines {
		wide.shift++
	}
	// If most lines still serve one link or none, there is nothing to gain.
	wide.widened = wide.shift > l.shift && eachLinks() >= vectorLines
	return wide
}

func (l *Layout) stripes() int { return max(l.shape.Targets-1, 0)>>l.shift + 1 }

// split returns that of the matrix's cells.
func (l *Layout) split() Split { return Split{uint32(max(l.shift, narrowBits)), 1<<l.shift - 1} }

// targetsOf returns the first target of a stripe, and how many it has.
func (l *Layout) targetsOf(stripe int32) (first, n int) {
	first = int(stripe) << l.shift
	return first, min(1<<l.shift, l.shape.Targets-first)
}

// zoneBits sizes the ranges of sources for which a directory knows the first piece.
const zoneBits = 6

// A directory finds a link's piece, nearly always at the first try.
type directory struct {
	pieces                   []piece
	firsts                   []int32 // by stripe, and then by zone
	targetShift, sourceShift uint
}

func (l *Layout) directory() directory {
	d := directory{pieces: l.pieces, targetShift: l.shift, sourceShift: uint(max(bits.Len(uint(l.shape.Sources))-zoneBits, 0))}
	for i, p := range l.pieces {
		zones := min(int((uint64(p.end)+1<<d.sourceShift-1)>>d.sourceShift), 1<<zoneBits)
		for len(d.firsts) < int(l.stripeOf[p.partition])<<zoneBits+zones {
			d.firsts = append(d.firsts, int32(i))
		}
	}
	return d
}

func (d *directory) pieceOf(source, target uint32) int {
	i := int(d.firsts[int(target>>(d.targetShift%32))<<zoneBits|int(source>>(d.sourceShift%32))])
	for source >= d.pieces[i].end {
		i++
	}
	return i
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
