package mr

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/threshold"
)

// A grouper walks a partition key by key, in bounded memory. It can be used again.
//
// It radix-sorts one word for each pair: the high bits of the key's rank, then the pair's number.
// That puts equal keys together and keeps their values in order. What does not fit is
// written as sorted runs, which are merged.
type grouper[K comparable, V any] struct {
	task  *Task
	codec codec.Codec[Pair[K, V]]
	keys  *keyer[K]

	pairs          []Pair[K, V]
	held           int // bytes
	words, scratch []uint64
	numberBits     uint
	unread         []uint64
	runs           sortedRuns[Pair[K, V]]

	// batch is the sorted pairs at hand, and ends says where each of its later groups ends.
	batch      []Pair[K, V]
	ends       []int
	endsMemory []int
	// The current group has this key, and its unread pairs are batch[at:end].
	key     K
	at, end int
	size    int
	// collected is the memory of collect.
	collected []V
}

// wordBytes is what a pair costs beside itself: its word, and the sort's copy of that.
const wordBytes = 16

// mostRankBits bounds how much of a rank a word holds. Tests lower it to make keys collide.
var mostRankBits = threshold.Size{Normal: 63, Tiny: 4}

// load reads a partition.
func (g *grouper[K, V]) load(in In[Pair[K, V]]) {
	g.task, g.codec, g.keys = in.task, in.edge.codec, newKeyer[K]()
	g.task.Fail(in.edge.from.cannotTravel)
	g.pairs, g.held = g.pairs[:0], 0
	g.batch, g.ends, g.at, g.end = g.batch[:0], nil, 0, 0
	g.runs = newSortedRuns(g.task, g.codec, Order[Pair[K, V]]{
		Key:     func(pair *Pair[K, V]) uint64 { return g.keys.rank(&pair.Key) },
		Compare: func(a, b *Pair[K, V]) int { return g.keys.compare(&a.Key, &b.Key) },
	})
	keep, arena, limit := keeperFor(in), new(codec.Arena), runBytes.Get()
	in.edge.each(g.task, func(block []Pair[K, V]) {
		for batch := range slices.Chunk(block, sortBatch) {
			var size int
			g.pairs, size = keep(g.codec, arena, codec.Doubled(g.pairs, len(batch)), batch...)
			g.held += size + wordBytes*len(batch)
			if g.held >= limit {
				g.spill()
			}
		}
	})
	if g.runs.written() {
		g.spill()
		g.runs.startMerge()
	} else {
		g.sort()
	}
}

func (g *grouper[K, V]) spill() {
	g.sort()
	g.runs.write(func() []Pair[K, V] {
		g.gather()
		return g.batch
	})
	clear(g.pairs)
	g.pairs, g.held = g.pairs[:0], 0
}

// sort orders the words of the held pairs.
func (g *grouper[K, V]) sort() {
	n := len(g.pairs)
	g.numberBits = uint(max(bits.Len(uint(n)), 64-mostRankBits.Get()))
	words, rankMask := hashPairs(g.words, g.keys, g.pairs), ^uint64(0)<<g.numberBits
	for i, hash := range words {
		words[i] = rankOf(hash)&rankMask | uint64(i)
	}
	g.words, g.scratch = radix.SortHashes(words, codec.Resized(g.scratch[:0], n))
	g.unread = g.words
}

// gather makes a batch of the next held pairs. It never cuts a group.
func (g *grouper[K, V]) gather() {
	n, shift := min(sortBatch, len(g.unread)), g.numberBits%64
	for n < len(g.unread) && g.unread[n]>>shift == g.unread[n-1]>>shift {
		n++
	}
	words, numberMask := g.unread[:n], uint64(1)<<shift-1
	batch := codec.Resized(g.batch[:0], n)
	for i, word := range words {
		batch[i] = g.pairs[word&numberMask]
	}
	g.batch, g.unread = batch, g.unread[n:]
	g.findEnds()
	// Different keys whose words agree are rare. Their pairs may lie mixed, until they are compared in full.
	collided := false
	for _, end := range g.ends[:max(len(g.ends)-1, 0)] {
		collided = collided || words[end-1]>>shift == words[end]>>shift
	}
	if collided {
		slices.SortStableFunc(batch, func(a, b Pair[K, V]) int { return g.keys.compare(&a.Key, &b.Key) })
		g.findEnds()
	}
}

func (g *grouper[K, V]) findEnds() {
	g.endsMemory = groupEnds(g.endsMemory, g.keys, g.batch)
	g.ends = g.endsMemory
}

// more reports whether a group is left. The current one must have been read or finished.
func (g *grouper[K, V]) more() bool { return len(g.ends) > 0 || g.nextBatch() }

func (g *grouper[K, V]) nextBatch() bool {
	g.task.checkCancelled()
	if g.runs.written() {
		g.batch = g.runs.appendNext(g.batch[:0], sortBatch)
		if g.codec.Borrows {
			g.batch = codec.Clone(g.codec, g.batch...) // They point into the runs' blocks, which the next batch may replace.
		}
		g.findEnds()
	} else {
		g.gather()
	}
	g.at, g.end = 0, 0
	return len(g.ends) > 0
}

// nextKey returns the key of the group that [grouper.more] has found.
func (g *grouper[K, V]) nextKey() *K { return &g.batch[g.end].Key }

// open makes that group the current one.
func (g *grouper[K, V]) open() {
	g.key, g.size = *g.nextKey(), 0
	g.extend()
}

func (g *grouper[K, V]) extend() {
	g.end, g.ends = g.ends[0], g.ends[1:]
	g.size += g.end - g.at
}

// continues is for a group that has been read to the end of its batch. It reports whether the next batch has more of it.
func (g *grouper[K, V]) continues() bool {
	return len(g.ends) == 0 && g.continuesInNextBatch()
}

func (g *grouper[K, V]) continuesInNextBatch() bool {
	if !g.runs.written() || !g.nextBatch() || !g.keys.Equal(&g.key, g.nextKey()) {
		return false
	}
	g.extend()
	return true
}

// take returns the current group's next pairs, which last until the next call, or none at its end.
func (g *grouper[K, V]) take() []Pair[K, V] {
	if g.at == g.end && !g.continues() {
		return nil
	}
	pairs := g.batch[g.at:g.end]
	g.at = g.end
	return pairs
}

// inOneBatch reports whether the group that has just been opened surely ends in this batch.
func (g *grouper[K, V]) inOneBatch() bool { return len(g.ends) > 0 || !g.runs.written() }

// collect returns the current group's unread values, until the next call.
func (g *grouper[K, V]) collect() []V {
	values := g.collected[:0]
	for g.at < g.end || g.continues() {
		pairs := g.batch[g.at:g.end]
		for i := range pairs {
			values = append(values, pairs[i].Value)
		}
		g.at = g.end
	}
	g.collected = values
	return values
}

// finish passes over the values that were not read.
func (g *grouper[K, V]) finish() {
	g.at = g.end
	for g.continues() {
		g.at = g.end
	}
	g.task.CountGroup(g.size)
}

func (g *grouper[K, V]) release() {
	g.runs.release()
	if g.codec.Borrows {
		clear(g.pairs)
	}
}
