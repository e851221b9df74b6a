package tricluster

import (
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Triclusters returns the distinct triclusters of the tuples so far. Later tuples do not change the result.
func (o *Online) Triclusters(ctx context.Context, session *mr.Session, options Options) (*Result, error) {
	if err := options.check(len(o.axes), false); err != nil {
		return nil, err
	}
	var primes mr.Cached[parcel]
	defer func() { primes.Release() }()
	return newResult(ctx, session, o.Columns(), options, func(r *Result) (mr.Dataset[parcel], error) {
		ranks, err := o.rank(ctx, r)
		if err != nil {
			return primes.Dataset, err
		}
		r.Tuples, r.shape = int64(o.Len()), newShape(r.Sizes, int64(o.Len()), session.Memory())
		r.shape.placeBits = uint(bits.Len(uint(o.Len() / r.shape.parts)))
		r.shape.parts, r.shape.partRows = (o.Len()-1)>>r.shape.placeBits+1, min(1<<r.shape.placeBits, o.Len())
		if r.tuples, err = mr.FromPartitions(ctx, session, o.tupleParcels(ranks, r.shape.placeBits)); err != nil {
			return primes.Dataset, err
		}
		r.cleanup = append(r.cleanup, r.tuples.Release)
		primes, err = mr.FromPartitions(ctx, session, o.primeParcels(ranks))
		return onlinePrimesJob.Apply(primes.Dataset, r.shape), err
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
	defer r.names.ReleaseBlocks()
	numbered, err := r.names.Blocks.Collect(ctx)
	ranks = make([][]uint32, len(o.axes))
	for _, block := range numbered {
		for axis, ids := range block.IDs {
			ranks[axis] = append(ranks[axis], ids...)
		}
	}
	return ranks, err
}

// tupleParcels fills each partition but the last, so that a tuple's number is its place in the order of arrival.
func (o *Online) tupleParcels(ranks [][]uint32, placeBits uint) iter.Seq2[[]parcel, error] {
	return func(yield func([]parcel, error) bool) {
		var words []uint32
		for tuples := range slices.Chunk(o.tuples.words, len(ranks)<<placeBits) {
			words = codec.Resized(words, len(tuples))
			translate(words, tuples, ranks)
			if !yield([]parcel{{rows: len(words) / len(ranks), words: words}}, nil) {
				return
			}
		}
	}
}

// primeParcels gives the prime sets of several members, in parcels that are from an axis.
// A row is a count, that many tuples, and their members.
func (o *Online) primeParcels(ranks [][]uint32) iter.Seq2[[]parcel, error] {
	return func(yield func([]parcel, error) bool) {
		var words []uint32
		lengths, places := make([]uint32, o.Len()), make([]uint32, o.Len())
		for axis, rank := range ranks {
			words = o.axes[axis].primes.layOut(words, lengths, places)
			for tuple, place := range places {
				if place != 0 {
					words[place+lengths[tuple]] = rank[o.tuples.at(uint32(tuple))[axis]]
				}
			}
			for rest := words; len(rest) > 0; {
				n, rows := 0, 0
				for ; n < min(len(rest), onlineParcelWords); rows++ {
					n += 1 + 2*int(rest[n])
				}
				if !yield([]parcel{{from: axis, rows: rows, words: rest[:n]}}, nil) {
					return
				}
				rest = rest[n:]
			}
		}
	}
}

const onlineParcelWords = 128 << 10

// onlinePrimesJob sorts the members of each prime set and sends it on.
var onlinePrimesJob = mr.Define("tricluster.online", func(s shape, in mr.Flow[parcel]) mr.Flow[parcel] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
		sender, members := s.primeSender(t, out), mr.Scratch[[]uint32](t)
		for p := range in.Records() {
			for rest := p.words; len(rest) > 0; {
				tuples := idsAt(rest, 0)
				*members = append((*members)[:0], rest[1+len(tuples):][:len(tuples)]...)
				slices.Sort(*members)
				sender.send(p.from, *members, tuples)
				rest = rest[1+2*len(tuples):]
			}
		}
		sender.flush()
		return nil
	})
})
