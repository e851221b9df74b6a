package tricluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// none ends a chain of tuples.
const none = 1<<32 - 1

// Online is the paper's Algorithm 1. It takes tuples one at a time or in batches, in constant
// time and memory for each, and can be asked for its triclusters at any moment.
//
// A tuple's tricluster refers to its prime sets, so it grows as they do, and equal
// triclusters are merged only when they are asked for. It is for one goroutine at a time.
type Online struct {
	columns []string
	axes    []onlineAxis
	tuples  []uint32 // end to end, in order of arrival
	seen    rowTable
	batch   []uint32
	ids     []uint32
}

// An onlineAxis holds a column's values and its prime sets, each a chain of the tuples that share a key.
type onlineAxis struct {
	names   intern.Table
	keys    rowTable
	latest  []uint32 // for each key, its last tuple
	earlier []uint32 // for each tuple, the one before it in its prime set
}

// NewOnline returns an empty Online for tuples with the given columns.
func NewOnline(columns ...string) *Online {
	return &Online{columns: slices.Clone(columns), axes: make([]onlineAxis, len(columns))}
}

// Columns names the positions of a tuple.
func (o *Online) Columns() []string { return slices.Clone(o.columns) }

// Len returns the number of distinct tuples.
func (o *Online) Len() int { return o.seen.Len() }

// Add adds a tuple. Adding one again changes nothing.
func (o *Online) Add(tuple ...string) error {
	if slices.Contains(tuple, "") {
		return errors.New("a tuple cannot have an empty value")
	}
	return o.addColumns(slices.Collect(slices.Chunk(tuple, 1)))
}

// AddData adds the rows of data's text columns, by position. It is an error for them to outgrow the session's budget.
func (o *Online) AddData(ctx context.Context, data table.Data) error {
	return data.Blocks.Each(ctx, func(blocks []table.Block) error {
		for _, block := range blocks {
			if err := o.addColumns(block.Text); err != nil {
				return err
			}
		}
		return data.Session().Fit("the online algorithm's tuples and prime sets", float64(o.size()))
	})
}

func (o *Online) size() int {
	bytes := o.seen.Size() + 4*len(o.tuples)
	for i := range o.axes {
		a := &o.axes[i]
		bytes += a.names.Size() + a.keys.Size() + 4*(len(a.latest)+len(a.earlier))
	}
	return bytes
}

func (o *Online) addColumns(columns [][]string) error {
	arity := len(o.axes)
	if len(columns) != arity || arity == 0 {
		return fmt.Errorf("a tuple has %d values, but there are %d columns", len(columns), arity)
	}
	n := len(columns[0])
	if o.Len()+n > maxTuples {
		return errTooManyTuples
	}
	o.batch, o.ids = resize(o.batch, n*arity), resize(o.ids, n)
	for axis, names := range columns {
		o.axes[axis].names.Add(o.ids, names)
		for i, id := range o.ids {
			o.batch[i*arity+axis] = id
		}
	}
	o.addIDs(o.batch)
	return nil
}

// addIDs adds each tuple that is new to one prime set on each axis.
func (o *Online) addIDs(tuples []uint32) {
	arity, first := len(o.axes), o.Len()
	for i, number := range o.seen.addRows(tuples, arity, arity) {
		if int(number)*arity == len(o.tuples) {
			o.tuples = append(grown(o.tuples, arity), tuples[i*arity:][:arity]...)
		}
	}
	for axis := range o.axes {
		a, keys := &o.axes[axis], o.ids[:0]
		for tuple := range slices.Chunk(o.tuples[first*arity:], arity) {
			keys = appendKey(keys, tuple, axis)
		}
		o.ids, a.latest, a.earlier = keys, grown(a.latest, o.Len()-first), grown(a.earlier, o.Len()-first)
		for _, key := range a.keys.addRows(keys, max(arity-1, 1), arity-1) {
			if int(key) == len(a.latest) {
				a.latest = append(a.latest, none)
			}
			a.earlier, a.latest[key] = append(a.earlier, a.latest[key]), uint32(len(a.earlier))
		}
	}
}

// grown makes room for n more ids by doubling, where append would copy a long slice many more times.
func grown(ids []uint32, n int) []uint32 {
	if len(ids)+n <= cap(ids) {
		return ids
	}
	return slices.Grow(ids, max(n, len(ids)))
}

func appendKey(key, tuple []uint32, axis int) []uint32 {
	for other, id := range tuple {
		if other != axis {
			key = append(key, id)
		}
	}
	return key
}

// prime yields the tuples and the members of the prime set whose last tuple is given.
func (o *Online) prime(axis int, tuple uint32) iter.Seq2[uint32, uint32] {
	return func(yield func(tuple, member uint32) bool) {
		for earlier := o.axes[axis].earlier; tuple != none && yield(tuple, o.tuples[int(tuple)*len(o.axes)+axis]); {
			tuple = earlier[tuple]
		}
	}
}

// Sets returns the current sets of the tricluster that a tuple generates, or nil if the
// tuple has not been added. It takes time only for their members.
func (o *Online) Sets(tuple ...string) [][]string {
	if len(tuple) != len(o.axes) || len(tuple) < 2 {
		return nil
	}
	ids, found := make([]uint32, len(tuple)), make([]uint32, 1)
	for axis := range ids {
		o.axes[axis].names.Find(ids[axis:], tuple[axis:axis+1])
	}
	if o.seen.Find(found, []string{asKey(ids)}); found[0] == intern.Absent {
		return nil
	}
	sets := make([][]string, len(tuple))
	for axis := range sets {
		a := &o.axes[axis]
		a.keys.Find(found, []string{asKey(appendKey(nil, ids, axis))})
		for _, member := range o.prime(axis, a.latest[found[0]]) {
			sets[axis] = append(sets[axis], strings.Clone(a.names.Key(member)))
		}
		slices.SortFunc(sets[axis], table.CompareIDs)
	}
	return sets
}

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
		r.Tuples, r.shape = int64(o.Len()), newShape(r.Sizes, int64(o.Len()))
		r.shape.placeBits = uint(bits.Len(uint(o.Len() / r.shape.parts)))
		r.shape.parts = (o.Len()-1)>>r.shape.placeBits + 1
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
		for tuples := range slices.Chunk(o.tuples, len(ranks)<<placeBits) {
			words = resize(words, len(tuples))
			for axis, rank := range ranks {
				for i := axis; i < len(tuples); i += len(ranks) {
					words[i] = rank[tuples[i]]
				}
			}
			if !yield([]parcel{{rows: len(words) / len(ranks), words: words}}, nil) {
				return
			}
		}
	}
}

// primeParcels gives rows of a count and that many members, each with its tuple. A parcel is from an axis.
func (o *Online) primeParcels(ranks [][]uint32) iter.Seq2[[]parcel, error] {
	return func(yield func([]parcel, error) bool) {
		var p parcel
		for axis := range o.axes {
			a := &o.axes[axis]
			for key, last := range a.latest {
				if at := len(p.words); a.earlier[last] != none {
					p.words, p.rows = append(p.words, 0), p.rows+1
					for tuple, member := range o.prime(axis, last) {
						p.words = append(p.words, ranks[axis][member], tuple)
					}
					p.words[at] = uint32((len(p.words) - at) / memberAndTag)
				}
				if len(p.words) >= partialWords || key == len(a.latest)-1 {
					if p.from = axis; !yield([]parcel{p}, nil) {
						return
					}
					p = parcel{words: p.words[:0]}
				}
			}
		}
	}
}

// onlinePrimesJob sorts the members of each prime set and sends it on.
var onlinePrimesJob = mr.Define("tricluster.online", func(s shape, in mr.Flow[parcel]) mr.Flow[parcel] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
		sender, g := s.primeSender(t, out), mr.Scratch[group](t)
		for p := range in.Records() {
			for rest := p.words; len(rest) > 0; {
				n := int(rest[0])
				g.members, g.tags, rest = resize(g.members, n), resize(g.tags, n), rest[1:]
				for i := range n {
					g.members[i], g.tags[i], rest = rest[0], rest[1], rest[memberAndTag:]
				}
				slices.Sort(g.members)
				sender.send(p.from, g.members, g.tags)
			}
		}
		sender.flush()
		return nil
	})
})
