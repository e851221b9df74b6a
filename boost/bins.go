package boost

import (
	"math"
	"slices"

	"github.com/quarry/quarry/boost/internal/rowmask"
	"github.com/quarry/quarry/boost/internal/tree"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
)

// A binning says how encoded rows become bins.
type binning struct {
	Inputs []input
	// Dense counts the first inputs, which get a bin for every row.
	Dense int
	// Numbers and Terms are the encoder's dense width and its whole width.
	Numbers, Terms int
}

func (m *Model) binning(dense int) binning {
	return binning{m.Inputs, dense, m.Encoder.DenseWidth(), m.Encoder.Width()}
}

// A binner is a binning with its tables. Tasks share it.
type binner struct {
	binning
	// cuts holds those of each dense number, padded with infinities.
	cuts []*[256]float64
	// targets holds, for each sparse term, its input or −1, and its bin if it is a category's value.
	targets []cell
}

// A cell is a row's bin of an input.
type cell struct {
	row, input int32
	bin        uint8
}

func newBinner(p binning) *binner {
	b := &binner{p, make([]*[256]float64, len(p.Inputs)), slices.Repeat([]cell{{input: -1}}, p.Terms)}
	for j, f := range p.Inputs {
		for k, term := range f.Levels {
			b.targets[term] = cell{input: int32(j), bin: uint8(1 + k)}
		}
		switch {
		case f.isCategory():
		case f.Term < p.Numbers:
			b.cuts[j] = (*[256]float64)(slices.Repeat([]float64{math.Inf(1)}, 256))
			copy(b.cuts[j][:], f.Cuts)
		default:
			b.targets[f.Term].input = int32(j)
		}
	}
	return b
}

// binned is a block of rows: its dense inputs column after column, and the cells of the others row after row.
type binned struct {
	dense  []uint8
	sparse []cell
}

func (b *binner) bin(to *binned, rows *learn.Rows) {
	n := rows.Len
	to.dense = kernel.Resize(&to.dense, b.Dense*n+rowmask.Overrun)[:b.Dense*n]
	for j := range b.Dense {
		f, bins := &b.Inputs[j], to.dense[j*n:][:n]
		switch {
		case b.cuts[j] == nil:
			fill(bins, f.bin(0))
		case f.Part == "":
			search(bins, rows.Numbers[f.Term:], b.Numbers, b.cuts[j])
		default:
			for i := range bins {
				bins[i] = f.bin(rows.Numbers[i*b.Numbers+f.Term])
			}
		}
	}
	to.sparse = to.sparse[:0]
	for i := range rows.Sparse.Ends {
		terms, values := rows.Sparse.Row(i)
		for k, term := range terms {
			c := b.targets[term]
			if c.input < 0 {
				continue
			}
			if c.bin == tree.Missing {
				c.bin = b.Inputs[c.input].bin(values[k])
			}
			if int(c.input) < b.Dense {
				to.dense[int(c.input)*n+i] = c.bin
			} else {
				to.sparse = append(to.sparse, cell{int32(i), c.input, c.bin})
			}
		}
	}
}

func fill(bins []uint8, bin uint8) {
	for i := range bins {
		bins[i] = bin
	}
}

// search is [input.bin] for a column, by a binary search without branches. All rows take each step together, so that their loads overlap.
func search(bins []uint8, values []float64, stride int, cuts *[256]float64) {
	clear(bins)
	for step := uint8(128); step > 0; step /= 4 {
		if math.IsInf(cuts[step/2-1], 1) {
			continue
		}
		for i, below := range bins {
			x := values[i*stride]
			below += step & -oneIf(cuts[below+step-1] < x)
			bins[i] = below + step/2&-oneIf(cuts[below+step/2-1] < x)
		}
	}
	for i := range bins {
		bins[i] += oneIf(!math.IsNaN(values[i*stride]))
	}
}

func oneIf(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}

// shardRows is the most rows of a shard. Three of its columns and its gradients then fit in a core's cache.
var shardRows = threshold.Size{Normal: 1 << 15, Tiny: 16}

type shardPlan struct {
	Binning binning
	// Mean and Deviation standardise a numeric label.
	Mean, Deviation float64
	// Held marks validation rows, and Together brings all rows to one partition.
	Held, Together bool
}

var shardJob = mr.Define("boost.bin", func(p shardPlan, rows mr.Flow[learn.Rows]) mr.Flow[tree.Shard] {
	const shardBytes = 8 << 20
	b, limit := newBinner(p.Binning), min(shardRows.Get(), max(64, shardBytes/max(1, p.Binning.Dense)))
	if p.Together {
		rows = mr.Spread(rows, 1)
	}
	return mr.MapPartitions(rows, func(t *mr.Task, in mr.In[learn.Rows], out *mr.Out[tree.Shard]) error {
		s := mr.Scratch[shardBuilder](t)
		s.plan, s.shard.ID, s.shard.Held = &p, uint64(t.Partition())<<32, p.Held
		kernel.Resize(&s.columns, b.Dense)
		for block := range in.Borrowed() {
			b.bin(&s.block, &block)
			for start := 0; start < block.Len; {
				end := min(block.Len, start+limit-s.shard.Records())
				s.add(&block, start, end)
				if s.shard.Records() == limit {
					s.flush(out)
				}
				start = end
			}
		}
		s.flush(out)
		return nil
	})
})

// A shardBuilder gathers binned blocks into shards.
type shardBuilder struct {
	plan    *shardPlan
	block   binned
	shard   tree.Shard
	columns [][]uint8
	cells   []cell
}

// add takes some rows of the block that was last binned.
func (s *shardBuilder) add(rows *learn.Rows, start, end int) {
	for j := range s.columns {
		s.columns[j] = append(s.columns[j], s.block.dense[j*rows.Len:][start:end]...)
	}
	for _, c := range s.block.sparse {
		if start <= int(c.row) && int(c.row) < end {
			c.row += int32(s.shard.Records() - start)
			s.cells = append(s.cells, c)
		}
	}
	for i := start; i < end; i++ {
		if len(rows.Classes) > 0 {
			s.shard.Labels = append(s.shard.Labels, float32(rows.Classes[i]))
		} else {
			s.shard.Labels = append(s.shard.Labels, float32((rows.Values[i]-s.plan.Mean)/s.plan.Deviation))
		}
		if len(rows.Weights) > 0 {
			s.shard.Weights = append(s.shard.Weights, float32(rows.Weights[i]))
		}
	}
}

func (s *shardBuilder) flush(out *mr.Out[tree.Shard]) {
	shard, dense := &s.shard, len(s.columns)
	if shard.Records() == 0 {
		return
	}
	stride := tree.Stride(shard.Records())
	clear(kernel.Resize(&shard.Dense, stride*dense))
	for j, column := range s.columns {
		copy(shard.Dense[j*stride:], column)
		s.columns[j] = column[:0]
	}
	// A counting sort by input: the sums give each column's end, which falls to its start as the column is filled.
	clear(kernel.Resize(&shard.Starts, len(s.plan.Binning.Inputs)-dense+1))
	for _, c := range s.cells {
		shard.Starts[int(c.input)-dense]++
	}
	for j := 1; j < len(shard.Starts); j++ {
		shard.Starts[j] += shard.Starts[j-1]
	}
	kernel.Resize(&shard.Rows, len(s.cells))
	kernel.Resize(&shard.Bins, len(s.cells))
	for _, c := range slices.Backward(s.cells) {
		at := &shard.Starts[int(c.input)-dense]
		*at--
		shard.Rows[*at], shard.Bins[*at] = uint16(c.row), c.bin
	}
	out.Emit(*shard)
	shard.ID++
	shard.Labels, shard.Weights, s.cells = shard.Labels[:0], shard.Weights[:0], s.cells[:0]
}

var bothJob = mr.Define2("boost.union", func(_ mr.None, train, held mr.Flow[tree.Shard]) mr.Flow[tree.Shard] {
	return mr.Union(train, held)
})
