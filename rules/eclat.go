package rules

// Eclat (Zaki 2000). An item's prefix class is the itemsets in which it is the rarest. For each
// class, a task makes a bitset for each commoner item over the baskets of that one item, and
// searches depth first: count(P ∪ a ∪ b) = |bits(P ∪ a) ∧ bits(P ∪ b)|.

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"sort"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// classPartitions is how many partitions share the classes. Each reads through all the baskets once.
const classPartitions = 32

// An itemKey is the rising ids of some items, 4 big-endian bytes each, so that keys sort as their names do.
type itemKey string

func (k itemKey) size() int             { return len(k) / 4 }
func (k itemKey) item(i int) uint32     { return binary.BigEndian.Uint32([]byte(k[4*i : 4*i+4])) }
func (k itemKey) without(i int) itemKey { return k[:4*i] + k[4*i+4:] }

// An itemset is some items, and the number of baskets that hold them all.
type itemset = mr.Pair[itemKey, uint32]

type eclatParams struct {
	packed, ranked, counts mr.Shared[uint32]
	// frequent is the number of frequent items, which have the lowest ranks.
	frequent          int
	minCount, maxSize int
	// limit is the number of itemsets past which a partition gives up.
	limit  int64
	memory int64
}

func (b *baskets) eclatParams(support float64, limit int64) eclatParams {
	least := minCount(support, b.n)
	frequent := sort.Search(len(b.ranked), func(rank int) bool { return int(b.counts[b.ranked[rank]]) < least })
	return eclatParams{b.packed, b.sharedRanked, b.sharedCounts, frequent, least, b.maxSize, limit, b.session.Memory()}
}

func (p eclatParams) partitions() int { return max(1, min(p.frequent, classPartitions)) }

// uncounted is how many itemsets a partition may keep before it is known that all together are not too many.
var uncounted = threshold.Size{Normal: 20_000, Tiny: 2}

// stoppedCounter counts the partitions that gave up keeping itemsets.
const stoppedCounter = "rules.stopped"

// frequentItemsets mines once if the itemsets are few. Otherwise it counts them first, and so refuses an explosion without storing it.
func (b *baskets) frequentItemsets(ctx context.Context, support float64) (mr.Cached[itemset], error) {
	stopped := b.session.Counter(stoppedCounter)
	itemsets, err := itemsetsJob.Apply(b.session, b.eclatParams(support, int64(uncounted.Get()))).Cache(ctx)
	if err != nil || b.session.Counter(stoppedCounter) == stopped {
		return itemsets, err
	}
	itemsets.Release()
	if err := b.refuseExplosion(ctx, support); err != nil {
		return mr.Cached[itemset]{}, err
	}
	return itemsetsJob.Apply(b.session, b.eclatParams(support, MaxItemsets)).Cache(ctx)
}

var errOverLimit = errors.New("too many itemsets")

// countItemsets returns the number of frequent itemsets, or stops early with some number over the limit.
func (b *baskets) countItemsets(ctx context.Context, support float64, limit int64) (total int64, err error) {
	err = countItemsetsJob.Apply(b.session, b.eclatParams(support, limit)).Each(ctx, func(counts []int64) error {
		for _, count := range counts {
			total += count
		}
		if total > limit {
			return errOverLimit
		}
		return nil
	})
	if total > limit {
		return total, nil
	}
	return total, err
}

var countItemsetsJob = mr.DefineSource("rules.count", func(p eclatParams) mr.Flow[int64] {
	return mr.Generate(p.partitions(), func(t *mr.Task, out *mr.Out[int64]) error {
		m := miner{eclatParams: p, task: t, visit: func([]uint32, int) {}}
		err := m.mineClasses()
		if errors.Is(err, errOverLimit) {
			out.Emit(p.limit + 1)
			return nil
		}
		out.Emit(m.found)
		return err
	})
})

var itemsetsJob = mr.DefineSource("rules.itemsets", func(p eclatParams) mr.Flow[itemset] {
	return mr.Generate(p.partitions(), func(t *mr.Task, out *mr.Out[itemset]) error {
		var sorted []uint32
		var key []byte
		m := miner{eclatParams: p, task: t, visit: func(items []uint32, count int) {
			sorted = append(sorted[:0], items...)
			slices.Sort(sorted)
			key = key[:0]
			for _, item := range sorted {
				key = binary.BigEndian.AppendUint32(key, item)
			}
			mr.Emit(out, itemKey(key), uint32(count))
		}}
		err := m.mineClasses()
		if errors.Is(err, errOverLimit) {
			t.Count(stoppedCounter, 1)
			return nil
		}
		return err
	})
})

// A candidate is an item that is frequent together with a prefix, and the baskets that hold both.
type candidate struct {
	item  uint32
	count int
	bits  []uint64
}

// A level holds the candidates of one prefix. Its buffers serve every prefix of that length.
type level struct {
	candidates []candidate
	words      []uint64
}

// A miner searches the classes of one partition.
type miner struct {
	eclatParams
	task   *mr.Task
	visit  func(items []uint32, count int)
	found  int64
	levels [64]level // by the prefix's length, which record keeps below 64
	held   int       // words in all levels
	// together and slot are scratch by rank: the count within the class, and the place among its candidates.
	together, slot []uint32
}

func (m *miner) mineClasses() error {
	packed, ranked, counts := m.packed.Get(m.task), m.ranked.Get(m.task), m.counts.Get(m.task)
	m.together = make([]uint32, m.frequent)
	m.slot = make([]uint32, m.frequent)
	// There are fewer partitions than classPartitions only if each has one class.
	own := uint32(m.task.Partition())
	places := make([][]int, m.frequent/classPartitions+1)
	for at, rank := range packed {
		if rank%classPartitions == own && rank < uint32(m.frequent) {
			places[rank/classPartitions] = append(places[rank/classPartitions], at)
		}
	}
	prefix := make([]uint32, 1, len(m.levels))
	for rank := int(own); rank < m.frequent; rank += classPartitions {
		prefix[0] = ranked[rank]
		if err := m.record(prefix, int(counts[prefix[0]])); err != nil {
			return err
		}
		if m.maxSize == 1 {
			continue
		}
		candidates, err := m.project(packed, ranked, places[rank/classPartitions])
		if err != nil {
			return err
		}
		if err := m.extend(prefix, candidates); err != nil {
			return err
		}
	}
	return nil
}

// project returns the candidates of the item that stands at the given places in the packed baskets.
// The commoner items of a basket lie between its separator and that place.
func (m *miner) project(packed, ranked []uint32, places []int) ([]candidate, error) {
	var seen []uint32
	for _, place := range places {
		for at := place - 1; packed[at] != separator; at-- {
			if m.together[packed[at]] == 0 {
				seen = append(seen, packed[at])
			}
			m.together[packed[at]]++
		}
	}
	// Taking the rarest first keeps the search narrow.
	frequent := slices.DeleteFunc(slices.Clone(seen), func(rank uint32) bool { return int(m.together[rank]) < m.minCount })
	slices.SortFunc(frequent, func(a, b uint32) int { return cmp.Or(cmp.Compare(m.together[a], m.together[b]), cmp.Compare(a, b)) })
	width := (len(places) + 63) / 64
	if m.maxSize == 2 {
		width = 0 // Pairs need no bitsets.
	}
	l, err := m.reserve(1, len(frequent)*width)
	if err != nil {
		return nil, err
	}
	clear(l.words[:len(frequent)*width])
	for i, rank := range frequent {
		m.slot[rank] = uint32(i)
		l.candidates = append(l.candidates, candidate{ranked[rank], int(m.together[rank]), l.words[i*width : (i+1)*width]})
	}
	if width > 0 && len(frequent) > 1 {
		for basket, place := range places {
			for at := place - 1; packed[at] != separator; at-- {
				if rank := packed[at]; int(m.together[rank]) >= m.minCount {
					l.words[int(m.slot[rank])*width+basket/64] |= 1 << (basket % 64)
				}
			}
		}
	}
	for _, rank := range seen {
		m.together[rank] = 0
	}
	return l.candidates, nil
}

// extend visits every frequent itemset that is the prefix and some of its candidates.
func (m *miner) extend(prefix []uint32, candidates []candidate) error {
	for i, a := range candidates {
		items := append(slices.Grow(prefix, 1), a.item)
		if err := m.record(items, a.count); err != nil {
			return err
		}
		later := candidates[i+1:]
		if len(items) == m.maxSize || len(later) == 0 {
			continue
		}
		width := len(a.bits)
		l, err := m.reserve(len(items), len(later)*width)
		if err != nil {
			return err
		}
		for _, b := range later {
			both := l.words[len(l.candidates)*width:][:width]
			if count := intersect(both, a.bits, b.bits); count >= m.minCount {
				l.candidates = append(l.candidates, candidate{b.item, count, both})
			}
		}
		if err := m.extend(items, l.candidates); err != nil {
			return err
		}
	}
	return nil
}

func (m *miner) record(items []uint32, count int) error {
	m.found++
	// All 2^k − 1 subsets of k frequent items are frequent, which shows most explosions at once.
	if max(m.found, 1<<len(items)-1) > m.limit {
		return errOverLimit
	}
	m.visit(items, count)
	if m.found%256 == 0 {
		return m.task.Context().Err()
	}
	return nil
}

// reserve empties a level, and gives it room for so many words.
func (m *miner) reserve(depth, words int) (*level, error) {
	l := &m.levels[depth]
	l.candidates = l.candidates[:0]
	if words > len(l.words) {
		m.held += words - len(l.words)
		if need := 8 * float64(m.held); need > float64(m.memory) {
			return nil, &mr.MemoryError{What: "the bitsets of one item's baskets", Need: need, Budget: float64(m.memory)}
		}
		l.words = make([]uint64, words)
	}
	return l, nil
}

// intersect sets both to a ∧ b, and returns the number of its bits.
func intersect(both, a, b []uint64) (count int) {
	a, b = a[:len(both)], b[:len(both)]
	for i := range both {
		word := a[i] & b[i]
		both[i] = word
		count += bits.OnesCount64(word)
	}
	return count
}
