package tricluster

import (
	"context"
	"iter"
	"math/bits"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Triclusters returns the distinct triclusters of the tuples so far. Later tuples do not change the result.
func (o *Online) Triclusters(ctx context.Context, session *mr.Session, options Options) (*Result, error) {
	if err := options.check(len(o.axes), false); err != nil {
		return nil, err
	}
	var referring mr.Cached[parcel]
	defer func() { referring.Release() }()
	return newResult(ctx, session, o.Columns(), options, func(r *Result) (primes mr.Dataset[parcel], err error) {
		ranks, err := o.rank(ctx, r)
		if err != nil {
			return primes, err
		}
		r.Tuples, r.shape = int64(o.Len()), newShape(r.Sizes, int64(o.Len()), session.Memory())
		r.shape.placeBits = uint(bits.Len(uint(o.Len() / r.shape.parts)))
		r.shape.parts, r.shape.partRows = (o.Len()-1)>>r.shape.placeBits+1, min(1<<r.shape.placeBits, o.Len())
		if referring, err = mr.FromPartitions(ctx, session, o.referring(r.shape.partRows, ranks)); err != nil {
			return primes, err
		}
		r.tuples, err = keep(ctx, r, bareTuplesJob.Apply(referring.Dataset, len(ranks)))
		return onlinePrimesJob.Apply(referring.Consume(), r.shape), err
	})
}

// rank puts the values through the result's dictionary, and returns the id there of each of its own.
func (o *Online) rank(ctx context.Context, r *Result) (ranks [][]uint32, err error) {
	longest := 0
	for axis := range o.axes {
		longest = max(longest, o.axes[axis].names.Len())
	}
	// A column with fewer values repeats its last.
	blocks, err := mr.FromPartitions(ctx, r.session, func(yield func([]table.Block, error) bool) {
		for start := 0; start < longest; start += parcelWords {
			block := table.Block{Len: min(parcelWords, longest-start), Text: make([][]string, len(o.axes))}
			for axis := range o.axes {
				names := &o.axes[axis].names
				for i := range block.Len {
					block.Text[axis] = append(block.Text[axis], names.Key(uint32(min(start+i, names.Len()-1))))
				}
			}
			if !yield([]table.Block{block}, nil) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	defer blocks.Release()
	if err := r.number(ctx, table.Data{Blocks: blocks.Dataset, Text: o.columns}); err != nil {
		return nil, err
	}
	numbered, err := r.names.LastBlocks.Collect(ctx)
	ranks = make([][]uint32, len(o.axes))
	for _, block := range numbered {
		for axis, ids := range block.IDs {
			ranks[axis] = append(ranks[axis], ids...)
		}
	}
	return ranks, err
}

// referring gives rows of a tuple and then a reference to each of its prime sets. It fills each
// partition but the last, so that a tuple's number is its place in the order of arrival.
func (o *Online) referring(partRows int, ranks [][]uint32) iter.Seq2[[]parcel, error] {
	return func(yield func([]parcel, error) bool) {
		arity, firsts := len(ranks), make([][]uint32, len(ranks))
		for axis := range firsts {
			firsts[axis] = o.axes[axis].primes.firsts()
		}
		var words []uint32
		for start := 0; start < o.Len(); start += partRows {
			n := min(partRows, o.Len()-start)
			words = codec.Resized(words, 2*arity*n)
			for axis, rank := range ranks {
				ids := o.tuples.words[start*arity+axis:]
				for i, set := range firsts[axis][start:][:n] {
					words[2*arity*i+axis], words[2*arity*i+arity+axis] = rank[ids[arity*i]], set
				}
			}
			if !yield([]parcel{{rows: n, words: words}}, nil) {
				return
			}
		}
	}
}

var bareTuplesJob = mr.Define("tricluster.tuples-so-far", func(arity int, referring mr.Flow[parcel]) mr.Flow[parcel] {
	return mr.MapPartitions(referring, func(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
		held := mr.Scratch[[]uint32](t)
		for p := range in.Records() {
			words := codec.Resized(*held, arity*p.rows)
			for i := range p.rows {
				copy(words[arity*i:][:arity], p.words[2*arity*i:])
			}
			*held = words
			out.Emit(parcel{rows: p.rows, words: words})
		}
		return nil
	})
})

// onlinePrimesJob spells out the prime sets that tuples refer to. A reference is the key of a cell.
var onlinePrimesJob = mr.Define("tricluster.online", func(s shape, referring mr.Flow[parcel]) mr.Flow[parcel] {
	var dealers []dealer
	for axis := range s.arity() {
		reference := s.arity() + axis
		dealers = append(dealers, dealer{[]int{reference, axis}, hashOver([]int{reference}), axis * s.parts, s.parts})
	}
	cells := s.deal(referring, s.lanes(), dealers...).Named("tricluster.references")
	return s.primesOf(cells, func(axis int) []uint {
		return append([]uint{uint(bits.Len(uint(s.tupleNumbers())))}, s.idBits([]int{axis})...)
	})
})
