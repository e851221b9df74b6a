package describe

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A cell longer than keptBytes is tallied as its start and a hash.
const keptBytes = 200

// cells are the values that one column has in a block of rows.
type cells struct {
	column, missing int
	numbers         []float64
	// text tells the values apart, unless it is empty and the bytes of the numbers do.
	text   []string
	hashes []uint64
}

func (c *cells) key(i int) string {
	if len(c.text) > 0 {
		return c.text[i]
	}
	return view.String(codec.Bytes(c.numbers[i : i+1]))
}

// byColumn passes each column on by itself, so that it stays in the cache while it is added up.
func byColumn(blocks mr.Flow[table.Block], p *layout) mr.Flow[cells] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[cells]) error {
		g := mr.Scratch[gatherer](t)
		for i := range blocks {
			g.sortSparse(&blocks[i], p.Sparse)
			for column := range p.Sources {
				out.Emit(g.gather(&blocks[i], p, column))
			}
		}
		return nil
	})
}

type gatherer struct {
	cells
	sparse [][]float64
}

func (g *gatherer) gather(b *table.Block, p *layout, column int) cells {
	from := p.Sources[column]
	if g.numbers, g.text = g.numbers[:0], g.text[:0]; from.Number >= 0 {
		g.gatherNumbers(b, p, from.Number)
	}
	hashes := g.hashes[:0]
	if from.Text < 0 {
		for _, x := range g.numbers {
			hashes = append(hashes, hashing.Mix(math.Float64bits(x)))
		}
	} else {
		for _, cell := range b.Text[from.Text] {
			if cell != "" {
				key := keyOfText(cell)
				g.text, hashes = append(g.text, key), append(hashes, hashOf(key))
			}
		}
	}
	g.column, g.missing, g.hashes = column, b.Len-len(hashes), hashes
	return g.cells
}

// sortSparse lists the stored values of each sparse column.
func (g *gatherer) sortSparse(b *table.Block, width int) {
	if g.sparse == nil {
		g.sparse = make([][]float64, width)
	}
	for i := range g.sparse {
		g.sparse[i] = g.sparse[i][:0]
	}
	for k := 0; width > 0 && k < len(b.Sparse.Columns); k++ {
		column := &g.sparse[b.Sparse.Columns[k]]
		*column = append(*column, b.Sparse.Values[k])
	}
}

// gatherNumbers takes the values of a numeric column that are not missing, with no negative zero.
func (g *gatherer) gatherNumbers(b *table.Block, p *layout, number int) {
	values, stride := b.Numbers, p.Numbers
	if number >= p.Numbers {
		stored := g.sparse[number-p.Numbers]
		stored = append(stored, make([]float64, b.Len-len(stored))...)
		values, stride, number = stored, 1, 0
	}
	numbers := g.numbers[:0]
	for i := number; i < len(values); i += stride {
		if x := values[i]; !math.IsNaN(x) {
			numbers = append(numbers, x+0)
		}
	}
	g.numbers = numbers
}

func hashOf(key string) uint64 {
	if len(key) == 8 {
		return hashing.Mix(binary.NativeEndian.Uint64([]byte(key)))
	}
	return xxh3.HashString(key)
}

func keyOfText(cell string) string {
	if len(cell) <= keptBytes {
		return cell
	}
	hash := xxh3.HashString128(cell).Bytes()
	return cell[:keptBytes] + string(hash[:])
}

func textOfKey(key string) string {
	if len(key) <= keptBytes {
		return strings.Clone(key)
	}
	return strings.ToValidUTF8(key[:keptBytes], "") + "…"
}

func floatOfKey(key string) float64 {
	return math.Float64frombits(binary.NativeEndian.Uint64([]byte(key)))
}
