package adjacency

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// tileCells is the most links in a tile.
var tileCells = threshold.Size{Normal: 1 << 15, Tiny: 12}

// A weight is one number or none, so that plain links take no memory and no time for it.
type weight interface{ [0]float64 | [1]float64 }

// A keyedLink has a link's source and then its place within its target range as the key, and its weight as the value.
type keyedLink[W weight] = radix.Item[W]

// buildJob makes the tiles. The map sends each link to its chunk, and the reduce sorts a chunk and
// merges its repeats. Where a partition has several chunks, a second shuffle joins them.
var buildJob = mr.Define("adjacency.build", func(l Layout, rows mr.Flow[dictionary.Block]) mr.Flow[Tile] {
	if l.shape.Weighted {
		return build[[1]float64](&l, rows)
	}
	return build[[0]float64](&l, rows)
})

func build[W weight](l *Layout, rows mr.Flow[dictionary.Block]) mr.Flow[Tile] {
	tiles := sortChunks(l, shuffleToChunks[W](l, rows).Named("adjacency.route"))
	if len(l.rangeOf) == len(l.chunks) {
		return tiles
	}
	index := l.newChunkIndex()
	return mr.Partition(tiles, len(l.rangeOf), func(tile *Tile) int {
		source := tile.FirstSource + tile.Packing.Source(tile.Cells[0])
		return int(l.chunks[index.chunkOf(uint32(source), uint32(tile.FirstTarget))].partition)
	})
}

func shuffleToChunks[W weight](l *Layout, rows mr.Flow[dictionary.Block]) mr.Flow[keyedLink[W]] {
	index := l.newChunkIndex()
	return mr.Shuffle(rows, len(l.chunks), func(t *mr.Task, in mr.In[dictionary.Block], out *mr.Shuffler[keyedLink[W]]) error {
		batch := mr.Scratch[linkBatch[W]](t)
		for block := range in.Records() {
			l.shape.eachDirection(&block, func(sources, targets []uint32, mirrored bool) {
				for start := 0; start < len(sources); start += batchLinks {
					end := min(start+batchLinks, len(sources))
					weights := block.Numbers[min(start, len(block.Numbers)):]
					n := batch.fill(index, l.packing(), sources[start:end], targets[start:end], weights, mirrored)
					out.EmitBlock(batch.chunks[:n], batch.links[:n])
				}
			})
		}
		return nil
	})
}

// batchLinks keeps a linkBatch in the fastest cache.
const batchLinks = 512

// A linkBatch is links, and the chunks that they go to.
type linkBatch[W weight] struct {
	links  [batchLinks]keyedLink[W]
	chunks [batchLinks]int
}

// fill takes up to batchLinks links, and returns how many it kept. Without weights, each weighs 1.
func (b *linkBatch[W]) fill(index chunkIndex, packing Packing, sources, targets []uint32, weights []float64, skipLoops bool) (n int) {
	for i, target := range targets[:len(sources)] {
		source := sources[i]
		if skipLoops && source == target {
			continue
		}
		b.chunks[n] = index.chunkOf(source, target)
		link := &b.links[n]
		link.Key = uint64(source)<<(packing.bits%32) | uint64(target&packing.mask)
		for w := range len(link.Value) {
			link.Value[w] = 1
			if len(weights) > 0 {
				link.Value[w] = weights[i]
			}
		}
		n++
	}
	return n
}

func sortChunks[W weight](l *Layout, links mr.Flow[keyedLink[W]]) mr.Flow[Tile] {
	return mr.MapPartitions(links, func(t *mr.Task, in mr.In[keyedLink[W]], out *mr.Out[Tile]) error {
		m := mr.Scratch[chunkSorter[W]](t)
		m.links = m.links[:0]
		m.keyBits = uint(l.packing().Bits() + bits.Len(uint(l.shape.Sources)))
		limit := chunkLinks.Get()
		expected := int(min(l.shape.Links, int64(rangeLinks.Get())))
		for block := range in.Blocks() {
			if len(m.links)+len(block) > cap(m.links) {
				m.links = slices.Grow(m.links, max(len(block), len(m.links), expected))
			}
			m.links = append(m.links, block...)
			// Merging on the way bounds the memory, however often a link is repeated.
			if len(m.links) > limit {
				m.sortAndMerge()
				limit = max(limit, 2*len(m.links))
			}
		}
		m.sortAndMerge()
		first, _ := l.targetsOf(l.rangeOf[l.chunks[t.Partition()].partition])
		m.emitTiles(first, l.packing(), out)
		return nil
	})
}

// A chunkSorter puts a chunk's links in order and merges those that are repeated.
type chunkSorter[W weight] struct {
	links, scratch []keyedLink[W]
	keyBits        uint
	cells          []Cell
	weights        []float64
}

func (m *chunkSorter[W]) sortAndMerge() {
	links := m.links
	rising := 1
	for rising < len(links) && links[rising-1].Key < links[rising].Key {
		rising++
	}
	if rising >= len(links) {
		return
	}
	m.sort()
	links = m.links
	last := 0
	for _, link := range links[1:] {
		if link.Key != links[last].Key {
			last++
			links[last] = link
			continue
		}
		for w := range len(link.Value) {
			links[last].Value[w] += link.Value[w]
		}
	}
	m.links = links[:last+1]
}

func (m *chunkSorter[W]) sort() {
	m.scratch = slices.Grow(m.scratch[:0], cap(m.links))[:len(m.links)]
	if len(m.links[0].Value) > 0 {
		radix.Sort(m.links, m.scratch)
		return
	}
	// A plain link is only its key.
	keys := codec.View[uint64](codec.Bytes(m.links))
	scratch := codec.View[uint64](codec.Bytes(m.scratch))
	if sorted, _ := radix.SortBits(keys, scratch, 0, m.keyBits); &sorted[0] != &keys[0] {
		m.links, m.scratch = m.scratch, m.links
	}
}

// emitTiles cuts the sorted links into tiles. The low 32 bits of a key are its cell, so a tile's keys must share the high 32.
func (m *chunkSorter[W]) emitTiles(firstTarget int, packing Packing, out *mr.Out[Tile]) {
	m.cells = codec.Resized(m.cells[:0], tileCells.Get())
	cells := m.cells
	for rest := m.links; len(rest) > 0; {
		highBits, n := rest[0].Key>>32, 0
		m.weights = m.weights[:0]
		for _, link := range rest[:min(len(rest), len(cells))] {
			if link.Key>>32 != highBits {
				break
			}
			cells[n] = Cell(link.Key)
			for w := range len(link.Value) {
				m.weights = append(m.weights, link.Value[w])
			}
			n++
		}
		out.Emit(Tile{int(highBits << (32 - packing.bits)), firstTarget, packing, cells[:n], m.weights})
		rest = rest[n:]
	}
}
