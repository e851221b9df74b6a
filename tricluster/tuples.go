package tricluster

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// maxTuples leaves room for tuple numbers in 32 bits when partitions are uneven.
const maxTuples = 1_000_000_000

var errTooManyTuples = fmt.Errorf("triclustering takes at most %d distinct rows", maxTuples)

// readTuples turns the input into distinct tuples of ids, in even partitions.
func (r *Result) readTuples(ctx context.Context, data table.Data) (err error) {
	if err := r.number(ctx, data); err != nil {
		return err
	}
	r.shape = newShape(r.Sizes, r.names.Rows, r.session.Memory())
	r.shape.valued, r.shape.delta = data.Width == 1, r.options.Delta
	if r.tuples, err = keep(ctx, r, distinctJob.Apply(r.names.LastBlocks, r.shape)); err != nil {
		return err
	}
	r.Tuples, r.shape.partRows = r.tuples.Len(), int(slices.Max(r.tuples.Sizes))
	r.shape.placeBits = uint(bits.Len(uint(r.shape.partRows)))
	if r.Tuples > maxTuples || r.shape.tupleNumbers() > math.MaxUint32 {
		return errTooManyTuples
	}
	if r.shape.valued {
		return r.refuseClash(ctx)
	}
	return nil
}

var distinctJob = mr.Define("tricluster.distinct", func(s shape, in mr.Flow[dictionary.Block]) mr.Flow[parcel] {
	return mr.MapPartitions(deliver(mr.MapPartitions(in, s.scatterTuples), s.parts).Named("tricluster.tuples"), s.dropRepeats)
})

func (s *shape) scatterTuples(t *mr.Task, in mr.In[dictionary.Block], out *mr.Out[parcel]) error {
	box, width, hashes := openOutbox(t, out, s.parts), s.tupleWidth(), mr.Scratch[[]uint64](t)
	for block := range in.Records() {
		*hashes = codec.Resized(*hashes, block.Len)
		hashColumns(*hashes, block.IDs)
		for i, hash := range *hashes {
			to := hashing.Bucket(hash, s.parts)
			tray := &box.trays[to]
			if tray.lacks(width) {
				box.makeRoom(to, width)
			}
			row := tray.add(width)
			for axis, ids := range block.IDs {
				row[axis] = ids[i]
			}
			if s.valued {
				putValue(row[s.arity():], block.Numbers[i])
			}
		}
	}
	box.close()
	return nil
}

func hashColumns(hashes []uint64, columns [][]uint32) {
	clear(hashes)
	for _, ids := range columns {
		for i, id := range ids[:len(hashes)] {
			hashes[i] = mix(hashes[i], id)
		}
	}
}

// dropRepeats passes on each tuple once. The least tuple that has two values follows in a
// parcel that stays and has no rows.
func (s *shape) dropRepeats(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
	seen, arity, width := mr.Scratch[rowSet](t), s.arity(), s.tupleWidth()
	seen.reset(width, arity)
	seen.reserve(s.partRows)
	var clash []uint32
	for p := range in.Records() {
		rows := rowList{width, p.words}
		numbers := seen.add(rows)
		for i := 0; s.valued && i < len(numbers); i++ {
			row, first := rows.at(uint32(i)), seen.at(numbers[i])[arity:]
			if valueAt(first) != valueAt(row[arity:]) && (clash == nil || slices.Compare(row[:arity], clash[:arity]) < 0) {
				clash = slices.Concat(row, first)
			}
		}
	}
	for words := range slices.Chunk(seen.words, max(parcelWords/width, 1)*width) {
		out.Emit(parcel{rows: len(words) / width, words: words})
	}
	if clash != nil {
		out.Emit(parcel{to: stays, words: clash})
	}
	return nil
}

var clashJob = mr.Define("tricluster.clash", func(_ mr.None, in mr.Flow[parcel]) mr.Flow[parcel] {
	return mr.Filter(in, func(p parcel) bool { return p.to == stays })
})

func (r *Result) refuseClash(ctx context.Context) error {
	clashes, err := clashJob.Apply(r.tuples.Dataset, mr.None{}).Collect(ctx)
	if err != nil || len(clashes) == 0 {
		return err
	}
	clash := slices.MinFunc(clashes, func(a, b parcel) int { return slices.Compare(a.words, b.words) }).words
	names := make([]string, r.shape.arity())
	for axis := range names {
		name, err := r.names.Name(ctx, axis, clash[axis])
		if err != nil {
			return err
		}
		names[axis] = fmt.Sprintf("%s %q", r.Columns[axis], name)
	}
	values := clash[len(names):]
	return fmt.Errorf("%s has two values, %v and %v", strings.Join(names, ", "), valueAt(values[valueWords:]), valueAt(values))
}
