package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

const (
	basketDomain = 0
	itemDomain   = 1
	// separator starts each basket in the packed baskets. It is also the rank of an item that is left out of them.
	separator = math.MaxUint32
)

// entryBytes is what sorting takes for one item of one basket.
var entryBytes = threshold.Size{Normal: 32, Tiny: 256 << 10}

// baskets is the input, ready to be mined at any support that the options allow.
type baskets struct {
	session    *mr.Session
	dictionary *dictionary.Dictionary
	n          int
	maxSize    int
	// counts holds the number of baskets of each item, and ranked the items that may be frequent, commonest first.
	counts, ranked             []uint32
	sharedCounts, sharedRanked mr.Shared[uint32]
	// packed holds the baskets end to end: a separator, and then the ranks of the items, rising.
	packed mr.Shared[uint32]
}

func readBaskets(ctx context.Context, data table.Data, options Options) (*baskets, error) {
	if len(data.Text) == 1 {
		data = table.Data{Blocks: numberRowsJob.Apply(data.Blocks, mr.None{}), Text: []string{"basket", data.Text[0]}}
	}
	if len(data.Text) != 2 {
		return nil, fmt.Errorf("there are %d text columns, and a basket and an item are needed", len(data.Text))
	}
	ids, err := dictionary.Encode(ctx, data, []int{basketDomain, itemDomain})
	if err != nil {
		return nil, err
	}
	b := &baskets{session: data.Session(), dictionary: ids, n: ids.Sizes[basketDomain], maxSize: cmp.Or(options.MaxSize, math.MaxInt32)}
	if err := b.pack(ctx, options.MinSupport); err != nil {
		b.release()
		return nil, err
	}
	return b, nil
}

func (b *baskets) pack(ctx context.Context, support float64) error {
	if b.n == 0 {
		return errors.New("there are no baskets")
	}
	items := b.dictionary.Sizes[itemDomain]
	if err := b.session.Fit("the items' counts", 24*float64(items)); err != nil {
		return err
	}
	partitions := mr.PartitionsFor(b.dictionary.Rows * int64(entryBytes.Get()))
	entries, err := groupJob.Apply(b.dictionary.LastBlocks, groupParams{b.n, partitions}).Cache(ctx)
	if err != nil {
		return err
	}
	defer entries.Release()
	if b.counts, err = countItemsJob.Apply(entries.Dataset, items).One(ctx); err != nil {
		return err
	}
	least := minCount(support, b.n)
	for item, count := range b.counts {
		if int(count) >= least {
			b.ranked = append(b.ranked, uint32(item))
		}
	}
	slices.SortFunc(b.ranked, func(x, y uint32) int { return cmp.Or(cmp.Compare(b.counts[y], b.counts[x]), cmp.Compare(x, y)) })
	rankOf := slices.Repeat([]uint32{separator}, items)
	for rank, item := range b.ranked {
		rankOf[item] = uint32(rank)
	}
	ranks, err := mr.BroadcastSlice(ctx, b.session, rankOf)
	if err != nil {
		return err
	}
	defer ranks.Release(b.session)
	if b.sharedCounts, err = mr.BroadcastSlice(ctx, b.session, b.counts); err != nil {
		return err
	}
	if b.sharedRanked, err = mr.BroadcastSlice(ctx, b.session, b.ranked); err != nil {
		return err
	}
	b.packed, err = mr.Broadcast(ctx, packJob.Apply(entries.Dataset, ranks))
	return err
}

func (b *baskets) release() {
	b.dictionary.Release()
	b.sharedCounts.Release(b.session)
	b.sharedRanked.Release(b.session)
	b.packed.Release(b.session)
}

// numberRowsJob names each item's basket by the number of its row.
var numberRowsJob = mr.Define("rules.number", func(_ mr.None, rows mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.Map(rows, func(block table.Block) table.Block {
		names := make([]string, block.Len)
		for i := range names {
			if i > 0 && block.Row(i) == block.Row(i-1) {
				names[i] = names[i-1]
			} else {
				names[i] = strconv.FormatInt(block.Row(i), 10)
			}
		}
		return table.Block{Len: block.Len, First: block.First, Gaps: block.Gaps, Text: [][]string{names, block.Text[0]}}
	})
})

type groupParams struct{ baskets, partitions int }

// groupJob gives the distinct entries in order. An entry has the basket above the item.
var groupJob = mr.Define("rules.group", func(p groupParams, rows mr.Flow[dictionary.Block]) mr.Flow[uint64] {
	entries := mr.FlatMap(rows, func(block dictionary.Block, out *mr.Out[uint64]) {
		for i, basket := range block.IDs[basketDomain] {
			out.Emit(uint64(basket)<<32 | uint64(block.IDs[itemDomain][i]))
		}
	})
	byBasket := mr.Partition(entries, p.partitions, func(entry *uint64) int { return int(*entry>>32) * p.partitions / p.baskets })
	sorted := mr.SortPartitions(byBasket, mr.Order[uint64]{Key: func(entry *uint64) uint64 { return *entry }})
	return mr.MapPartitions(sorted, func(_ *mr.Task, in mr.In[uint64], out *mr.Out[uint64]) error {
		last := uint64(math.MaxUint64)
		for entry := range in.Borrowed() {
			if entry != last {
				out.Emit(entry)
			}
			last = entry
		}
		return nil
	})
})

var countItemsJob = mr.Define("rules.items", func(items int, entries mr.Flow[uint64]) mr.Flow[[]uint32] {
	return mr.Aggregate(entries, mr.Aggregator[uint64, []uint32]{
		Exact: true,
		Zero:  func() []uint32 { return make([]uint32, items) },
		Add: func(_ *mr.Task, counts *[]uint32, block []uint64) {
			for _, entry := range block {
				(*counts)[uint32(entry)]++
			}
		},
		Merge: func(counts, later *[]uint32) {
			for item, count := range *later {
				(*counts)[item] += count
			}
		},
	})
})

var packJob = mr.Define("rules.pack", func(ranks mr.Shared[uint32], entries mr.Flow[uint64]) mr.Flow[uint32] {
	return mr.MapPartitions(entries, func(t *mr.Task, in mr.In[uint64], out *mr.Out[uint32]) error {
		rankOf := ranks.Get(t)
		basket := []uint32{separator}
		finish := func() {
			if len(basket) > 2 { // The counts of single items are known already.
				slices.Sort(basket[1:])
				for _, rank := range basket {
					out.Emit(rank)
				}
			}
			basket = basket[:1]
		}
		var current uint64
		for entry := range in.Borrowed() {
			if entry>>32 != current {
				finish()
				current = entry >> 32
			}
			if rank := rankOf[uint32(entry)]; rank != separator {
				basket = append(basket, rank)
			}
		}
		finish()
		return nil
	})
})
