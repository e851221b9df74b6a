package describe

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/reblock"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A cell longer than keptBytes is counted as its start and a hash, so that a key's length fits in a byte.
const keptBytes = 200

// cells are the values that one column has in a block of rows.
type cells struct {
	column, count, missing int
	// unreadable counts the cells of a numeric column that are neither numbers nor missing.
	unreadable int
	numbers    []float64
	// The keys tell the values apart. They are text, unless that is empty and they are the bytes of keyNumbers.
	text       []string
	keyNumbers []float64
	hashes     []uint64
	// repeats says how many cells each key stands for. If it is empty, each cell has a key.
	repeats []int64
}

func (c *cells) key(i int) string {
	if len(c.text) > 0 {
		return c.text[i]
	}
	return view.String(codec.Bytes(c.keyNumbers[i : i+1]))
}

// Blocks of more than joinedWidth columns are joined until they have joinedRows, or joinedCells.
// Each column's tallies leave the cache between blocks, and a few rows do not repay fetching them.
var (
	joinedWidth = threshold.Size{Normal: 64, Tiny: 3}
	joinedRows  = threshold.Size{Normal: 2048, Tiny: 10}
	joinedCells = threshold.Size{Normal: 1 << 20, Tiny: 1 << 10}
)

// byColumn passes each column on by itself, so that it stays in the cache while it is added up.
func byColumn(blocks mr.Flow[table.Block], p *layout) mr.Flow[cells] {
	if len(p.Sources) > joinedWidth.Get() && p.Sparse == 0 {
		blocks = reblock.Join(blocks, min(joinedRows.Get(), 1+joinedCells.Get()/len(p.Sources)))
	}
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[cells]) error {
		r := mr.Scratch[columnReader](t)
		for i := range blocks {
			r.splitSparse(&blocks[i], p.Sparse)
			for column := range p.Sources {
				out.Emit(r.read(&blocks[i], p, column))
			}
		}
		return nil
	})
}

// A columnReader takes one column at a time out of a block, into buffers that it reuses.
type columnReader struct {
	cells
	sparse [][]float64
	codes  []float64
}

func (r *columnReader) read(b *table.Block, p *layout, column int) cells {
	from := p.Sources[column]
	r.numbers, r.text, r.keyNumbers, r.repeats, r.unreadable = r.numbers[:0], r.text[:0], nil, r.repeats[:0], 0
	if from.Number >= 0 {
		r.readNumbers(b, p, from.Number)
	}
	hashes := r.hashes[:0]
	if from.Text < 0 {
		if !r.tallyCodes() {
			r.keyNumbers = r.numbers
		}
		for _, x := range r.keyNumbers {
			hashes = append(hashes, hashing.Mix(math.Float64bits(x)))
		}
		r.count, r.missing = len(r.numbers), b.Len-len(r.numbers)-r.unreadable
	} else {
		for _, cell := range b.Text[from.Text] {
			if cell != "" {
				key := keyOfText(cell)
				r.text = append(r.text, key)
				hashes = append(hashes, hashOf(key))
			}
		}
		r.count, r.missing = len(hashes), b.Len-len(hashes)
	}
	r.column, r.hashes = column, hashes
	return r.cells
}

// tallyCodes gives each number one key, if all are whole and from 0 to 255, as flags, grades and pixels are.
func (r *columnReader) tallyCodes() bool {
	var repeats [256]int32
	for _, x := range r.numbers {
		code := uint8(int(x))
		if float64(code) != x {
			return false
		}
		repeats[code]++
	}
	r.codes = r.codes[:0]
	for code, n := range &repeats {
		if n > 0 {
			r.codes, r.repeats = append(r.codes, float64(code)), append(r.repeats, int64(n))
		}
	}
	r.keyNumbers = r.codes
	return true
}

// splitSparse lists the stored values of each sparse column.
func (r *columnReader) splitSparse(b *table.Block, width int) {
	if r.sparse == nil {
		r.sparse = make([][]float64, width)
	}
	for i := range r.sparse {
		r.sparse[i] = r.sparse[i][:0]
	}
	for k := 0; width > 0 && k < len(b.Sparse.Columns); k++ {
		column := &r.sparse[b.Sparse.Columns[k]]
		*column = append(*column, b.Sparse.Values[k])
	}
}

// readNumbers takes the values of a numeric column that are not missing, with no negative zero.
func (r *columnReader) readNumbers(b *table.Block, p *layout, at int) {
	values, stride := b.Numbers, p.Numbers
	if at >= p.Numbers {
		stored := r.sparse[at-p.Numbers]
		stored = append(stored, make([]float64, b.Len-len(stored))...)
		values, stride, at = stored, 1, 0
	}
	numbers := r.numbers[:0]
	for i := at; i < len(values); i += stride {
		if x := values[i]; number.IsFinite(x) {
			numbers = append(numbers, x+0)
		} else if !math.IsNaN(x) {
			r.unreadable++
		}
	}
	r.numbers = numbers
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
