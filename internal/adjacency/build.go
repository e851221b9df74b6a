package adjacency

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/mr"
)

const (
	// routedLinks is how many links a task holds for all the pieces.
	routedLinks = 1 << 18
	// parcelLinks is no power of two, or the ends of all the parcels would compete for a few lines of the cache.
	parcelLinks = 1<<12 + 8
	tileCells   = 1 << 15
)

// A weight is one number or none, so that plain links take no room and no time for it.
type weight interface{ [0]float64 | [1]float64 }

// A parcel is links on their way to a piece. A key is a source, then a target within its stripe.
type parcel[W weight] struct {
	to    int
	links []radix.Item[W]
}

func (p *parcel[W]) Records() int { return len(p.links) }

var buildJob = mr.Define("adjacency.build", func(l Layout, rows mr.Flow[dictionary.Block]) mr.Flow[Tile] {
	if l.shape.Weighted {
		return build[[1]float64](&l, rows)
	}
	return build[[0]float64](&l, rows)
})

func build[W weight](l *Layout, rows mr.Flow[dictionary.Block]) mr.Flow[Tile] {
	parcels := mr.Partition(route[W](l, rows), len(l.pieces), func(p *parcel[W]) int { return p.to }).Named("adjacency.route")
	tiles := sortPieces(l, parcels)
	if len(l.stripeOf) == len(l.pieces) {
		return tiles
	}
	directory := l.directory()
	return mr.Partition(tiles, len(l.stripeOf), func(tile *Tile) int {
		source := tile.FirstSource + tile.Split.Source(tile.Cells[0])
		return int(l.pieces[directory.pieceOf(uint32(source), uint32(tile.FirstTarget))].partition)
	})
}

func sortPieces[W weight](l *Layout, parcels mr.Flow[parcel[W]]) mr.Flow[Tile] {
	return mr.MapPartitions(parcels, func(t *mr.Task, in mr.In[parcel[W]], out *mr.Out[Tile]) error {
		m := mr.Scratch[merger[W]](t)
		m.links, m.keyBits = m.links[:0], uint(l.split().Bits()+bits.Len(uint(l.shape.Sources)))
		limit := pieceLinks
		for p := range in.Records() {
			if len(m.links)+len(p.links) > cap(m.links) {
				m.links = slices.Grow(m.links, max(len(p.links), len(m.links), int(min(l.shape.Links, stripeLinks))))
			}
			// Merging on the way bounds the memory, however often a link is repeated.
			if m.links = append(m.links, p.links...); len(m.links) > limit {
				m.merge()
				limit = max(limit, 2*len(m.links))
			}
		}
		m.merge()
		first, _ := l.targetsOf(l.stripeOf[l.pieces[t.Partition()].partition])
		m.emitTiles(first, l.split(), out)
		return nil
	})
}

func route[W weight](l *Layout, rows mr.Flow[dictionary.Block]) mr.Flow[parcel[W]] {
	directory := l.directory()
	return mr.MapPartitions(rows, func(t *mr.Task, in mr.In[dictionary.Block], out *mr.Out[parcel[W]]) error {
		r := mr.Scratch[router[W]](t)
		if r.held == nil {
			r.size = min(max(routedLinks/len(l.pieces), 256), parcelLinks)
			r.links, r.held = make([]radix.Item[W], r.size*len(l.pieces)), make([]int, len(l.pieces))
		}
		r.out = out
		for block := range in.Records() {
			l.shape.eachWay(&block, func(sources, targets []uint32, mirrored bool) {
				r.add(directory, l.split(), sources, targets, block.Numbers, mirrored)
			})
		}
		for to := range r.held {
			r.send(to)
		}
		return nil
	})
}

// A router holds up to size links for each piece.
type router[W weight] struct {
	size  int
	links []radix.Item[W]
	held  []int
	out   *mr.Out[parcel[W]]
}

func (r *router[W]) add(d directory, split Split, sources, targets []uint32, weights []float64, skipLoops bool) {
	for i, target := range targets[:len(sources)] {
		source := sources[i]
		if skipLoops && source == target {
			continue
		}
		to := d.pieceOf(source, target)
		held := r.held[to]
		link := &r.links[to*r.size+held]
		link.Key = uint64(source)<<(split.bits%32) | uint64(target&split.mask)
		for w := range len(link.Value) {
			if link.Value[w] = 1; len(weights) > 0 {
				link.Value[w] = weights[i]
			}
		}
		if r.held[to] = held + 1; held+1 == r.size {
			r.send(to)
		}
	}
}

func (r *router[W]) send(to int) {
	if r.held[to] > 0 {
		r.out.Emit(parcel[W]{to, r.links[to*r.size:][:r.held[to]]})
	}
	r.held[to] = 0
}

// A merger puts a piece's links in order and joins those that are repeated.
type merger[W weight] struct {
	links, scratch []radix.Item[W]
	keyBits        uint
	cells          [tileCells]Cell
	weights        []float64
}

func (m *merger[W]) merge() {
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

func (m *merger[W]) sort() {
	m.scratch = slices.Grow(m.scratch[:0], cap(m.links))[:len(m.links)]
	if len(m.links[0].Value) > 0 {
		radix.Sort(m.links, m.scratch)
		return
	}
	// A plain link is only its key.
	keys, scratch := codec.View[uint64](codec.Bytes(m.links)), codec.View[uint64](codec.Bytes(m.scratch))
	if sorted, _ := radix.SortBits(keys, scratch, 0, m.keyBits); &sorted[0] != &keys[0] {
		m.links, m.scratch = m.scratch, m.links
	}
}

func (m *merger[W]) emitTiles(firstTarget int, split Split, out *mr.Out[Tile]) {
	for rest := m.links; len(rest) > 0; {
		window, n := rest[0].Key>>32, 0
		m.weights = m.weights[:0]
		for _, link := range rest[:min(len(rest), tileCells)] {
			if link.Key>>32 != window {
				break
			}
			m.cells[n] = Cell(link.Key)
			for w := range len(link.Value) {
				m.weights = append(m.weights, link.Value[w])
			}
			n++
		}
		out.Emit(Tile{int(window << (32 - split.bits)), firstTarget, split, m.cells[:n], m.weights})
		rest = rest[n:]
	}
}
