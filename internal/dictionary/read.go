package dictionary

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

var (
	// tableBytes is how much a task's string tables hold before they start afresh.
	tableBytes = threshold.Size{Normal: 8 << 20, Tiny: 256}
	// wordBatchBytes is about the most text in a localBlock, which then stays in the cache while it is shuffled.
	wordBatchBytes = threshold.Size{Normal: 256 << 10, Tiny: 32}
)

// A localBlock holds one of two things: rows in local codes, which mean something only in their partition,
// or the words that some of those codes stand for.
type localBlock struct {
	rows    Block
	literal []bool // for each column, whether its codes are literals
	domain  int
	words   Words
}

func (d *localBlock) Records() int { return d.rows.Len }

type readParams struct {
	domains []int
	asWords []bool // for each domain, whether literals are ruled out
}

// read parses the input into local blocks, and counts what each domain holds.
func (d *Dictionary) read(ctx context.Context, data table.Data, domains []int) (stats []domainStats, err error) {
	p := readParams{domains, make([]bool, len(d.Sizes))}
	for {
		if d.localBlocks, err = readJob.Apply(data.Blocks, p).Cache(ctx); err != nil {
			return nil, err
		}
		if stats, err = statsJob.Apply(d.localBlocks.Dataset, domains).One(ctx); err != nil {
			return nil, err
		}
		// Other words may sort between literals, so a domain with both is read again, as words.
		mixed := false
		for domain, s := range stats {
			p.asWords[domain] = s.words > 0
			mixed = mixed || s.words > 0 && len(s.literals) > 0
		}
		d.Rows = d.localBlocks.Len()
		if !mixed {
			return stats, nil
		}
		d.localBlocks.Release()
	}
}

var readJob = mr.Define("dictionary.read", func(p readParams, in mr.Flow[table.Block]) mr.Flow[localBlock] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[localBlock]) error {
		c := mr.Scratch[localCoder](t)
		c.start(p)
		for block := range in.Records() {
			c.code(p, &block)
			out.Emit(localBlock{rows: Block{block.Len, c.codes, block.Numbers}, literal: c.literal})
			if c.size() > tableBytes.Get() {
				c.flush(out)
			}
		}
		c.flush(out)
		return nil
	})
})

// A localCoder gives codes to the words of one partition.
type localCoder struct {
	tables  []intern.Table
	flushed []uint32 // by domain, the codes that earlier tables used up
	codes   [][]uint32
	literal []bool
	words   Words
}

func (c *localCoder) start(p readParams) {
	if c.tables == nil {
		c.tables = make([]intern.Table, len(p.asWords))
		c.flushed = make([]uint32, len(p.asWords))
		c.codes = make([][]uint32, len(p.domains))
		c.literal = make([]bool, len(p.domains))
	}
	clear(c.flushed)
}

func (c *localCoder) code(p readParams, block *table.Block) {
	for column, domain := range p.domains {
		codes := codec.Resized(c.codes[column], block.Len)
		cells := block.Text[column]
		c.codes[column] = codes
		words := &c.tables[domain]
		first := c.flushed[domain]
		c.literal[column] = !p.asWords[domain] && words.Len() == 0 && first == 0 && parseLiterals(codes, cells)
		if c.literal[column] {
			continue
		}
		words.Add(codes, cells)
		if first > 0 {
			for i := range codes {
				codes[i] += first
			}
		}
	}
}

func (c *localCoder) size() (bytes int) {
	for i := range c.tables {
		bytes += c.tables[i].Size()
	}
	return bytes
}

// flush emits the words of the tables, and empties them.
func (c *localCoder) flush(out *mr.Out[localBlock]) {
	batchBytes := wordBatchBytes.Get()
	for domain := range c.tables {
		words := &c.tables[domain]
		emit := func(run Words) { out.Emit(localBlock{domain: domain, words: run}) }
		c.words.reset(c.flushed[domain])
		for code := range uint32(words.Len()) {
			c.words.add(words.Key(code))
			if len(c.words.text) >= batchBytes {
				c.words.emit(emit)
			}
		}
		c.words.emit(emit)
		c.flushed[domain] += uint32(words.Len())
		words.Reset()
	}
}

// domainStats counts what the local blocks hold of one domain.
type domainStats struct {
	words, bytes int64
	literals     []uint64 // a bit for each literal that occurs
}

var statsJob = mr.Define("dictionary.stats", func(domains []int, in mr.Flow[localBlock]) mr.Flow[[]domainStats] {
	return mr.Aggregate(in, mr.Aggregator[localBlock, []domainStats]{
		Exact: true,
		Zero:  func() []domainStats { return make([]domainStats, slices.Max(domains)+1) },
		Add: func(_ *mr.Task, sum *[]domainStats, localBlocks []localBlock) {
			for _, d := range localBlocks {
				(*sum)[d.domain].merge(domainStats{words: int64(d.words.Len()), bytes: int64(len(d.words.text))})
				for c, literal := range d.literal {
					if literal {
						s := &(*sum)[domains[c]]
						s.literals = markLiterals(s.literals, d.rows.IDs[c])
					}
				}
			}
		},
		Merge: func(sum, later *[]domainStats) {
			for domain, s := range *later {
				(*sum)[domain].merge(s)
			}
		},
	})
})

func (s *domainStats) merge(other domainStats) {
	s.words += other.words
	s.bytes += other.bytes
	if len(other.literals) > len(s.literals) {
		s.literals, other.literals = other.literals, s.literals
	}
	for i, bits := range other.literals {
		s.literals[i] |= bits
	}
}
