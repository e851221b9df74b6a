package dictionary

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

const (
	// tableBytes is how much a task's tables hold before they start afresh.
	tableBytes = 8 << 20
	// draftBytes is about the most text in a draft, which then stays in the cache while it is routed.
	draftBytes = 256 << 10
)

// A draft is rows in codes that mean something only in their partition, or else some of those codes' words.
type draft struct {
	rows    Block
	literal []bool // for each column, whether its codes are literals
	domain  int
	words   Words
}

func (d *draft) Records() int { return d.rows.Len }

type drafting struct {
	domains []int
	spelt   []bool // for each domain, whether literals are ruled out
}

// draft parses the input and surveys each domain.
func (d *Dictionary) draft(ctx context.Context, data table.Data, domains []int) (surveys []survey, err error) {
	p := drafting{domains, make([]bool, len(d.Sizes))}
	for {
		if d.drafts, err = draftJob.Apply(data.Blocks, p).Cache(ctx); err != nil {
			return nil, err
		}
		if surveys, err = surveyJob.Apply(d.drafts.Dataset, domains).One(ctx); err != nil {
			return nil, err
		}
		// Other words may sort between literals, so a domain with both is read again, as words.
		mixed := false
		for domain, s := range surveys {
			p.spelt[domain] = s.words > 0
			mixed = mixed || s.words > 0 && len(s.literals) > 0
		}
		if d.Rows = d.drafts.Len(); !mixed {
			return surveys, nil
		}
		d.drafts.Release()
	}
}

var draftJob = mr.Define("dictionary.read", func(p drafting, in mr.Flow[table.Block]) mr.Flow[draft] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[table.Block], out *mr.Out[draft]) error {
		c := mr.Scratch[coder](t)
		c.start(p)
		for block := range in.Records() {
			c.code(p, &block)
			if out.Emit(draft{rows: Block{block.Len, c.codes, block.Numbers}, literal: c.literal}); c.size() > tableBytes {
				c.flush(out)
			}
		}
		c.flush(out)
		return nil
	})
})

// A coder gives codes to the words of one partition.
type coder struct {
	tables  []intern.Table
	flushed []uint32 // by domain, the codes that earlier tables used up
	codes   [][]uint32
	literal []bool
	words   Words
}

func (c *coder) start(p drafting) {
	if c.tables == nil {
		c.tables, c.flushed = make([]intern.Table, len(p.spelt)), make([]uint32, len(p.spelt))
		c.codes, c.literal = make([][]uint32, len(p.domains)), make([]bool, len(p.domains))
	}
	clear(c.flushed)
}

func (c *coder) code(p drafting, block *table.Block) {
	for column, domain := range p.domains {
		codes, cells := codec.Resized(c.codes[column], block.Len), block.Text[column]
		c.codes[column] = codes
		words, first := &c.tables[domain], c.flushed[domain]
		c.literal[column] = !p.spelt[domain] && words.Len() == 0 && first == 0 && parseLiterals(codes, cells)
		if c.literal[column] {
			continue
		}
		if words.Add(codes, cells); first > 0 {
			for i := range codes {
				codes[i] += first
			}
		}
	}
}

func (c *coder) size() (bytes int) {
	for i := range c.tables {
		bytes += c.tables[i].Size()
	}
	return bytes
}

func (c *coder) flush(out *mr.Out[draft]) {
	for domain := range c.tables {
		words := &c.tables[domain]
		emit := func(run Words) { out.Emit(draft{domain: domain, words: run}) }
		c.words.reset(c.flushed[domain])
		for code := range uint32(words.Len()) {
			if c.words.add(words.Key(code)); len(c.words.text) >= draftBytes {
				c.words.emit(emit)
			}
		}
		c.words.emit(emit)
		c.flushed[domain] += uint32(words.Len())
		words.Reset()
	}
}

// A survey is what the drafts hold of one domain.
type survey struct {
	words, bytes int64
	literals     []uint64 // a bit for each literal that occurs
}

var surveyJob = mr.Define("dictionary.survey", func(domains []int, in mr.Flow[draft]) mr.Flow[[]survey] {
	return mr.Aggregate(in, mr.Aggregator[draft, []survey]{
		Exact: true,
		Zero:  func() []survey { return make([]survey, slices.Max(domains)+1) },
		Add: func(_ *mr.Task, sum *[]survey, drafts []draft) {
			for _, d := range drafts {
				(*sum)[d.domain].merge(survey{words: int64(d.words.Len()), bytes: int64(len(d.words.text))})
				for c, literal := range d.literal {
					if s := &(*sum)[domains[c]]; literal {
						s.literals = markLiterals(s.literals, d.rows.IDs[c])
					}
				}
			}
		},
		Merge: func(sum, later *[]survey) {
			for domain, s := range *later {
				(*sum)[domain].merge(s)
			}
		},
	})
})

func (s *survey) merge(other survey) {
	s.words += other.words
	s.bytes += other.bytes
	if len(other.literals) > len(s.literals) {
		s.literals, other.literals = other.literals, s.literals
	}
	for i, bits := range other.literals {
		s.literals[i] |= bits
	}
}
