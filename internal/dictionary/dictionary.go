// Package dictionary numbers the strings of a table's text columns, and gives the way back.
//
// Ids are dense, start at 0 and rise in the order of [table.CompareIDs], so they depend
// only on which strings occur, and sorting ids sorts their names. No process holds all the strings:
//
//  1. Each partition gives its own strings local codes (read.go).
//  2. A shuffle by range sorts the distinct strings, which ranks them (route.go, rank.go).
//  3. A second shuffle takes the ranks back, where they replace the codes (this file).
//
// A column of plain whole numbers skips all that (literal.go).
package dictionary

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// maxSize is the most distinct strings in one domain.
const maxSize = math.MaxInt32

// A Block is the rows of a [table.Block], with ids for text.
type Block struct {
	Len int
	// IDs holds Len ids for each text column.
	IDs [][]uint32
	// Numbers holds the numeric columns as they came, row after row.
	Numbers []float64
}

// Records implements mr.Batch.
func (b *Block) Records() int { return b.Len }

// A Dictionary is a table's rows in ids, with the names of those ids.
type Dictionary struct {
	// Blocks keeps the input's partitions and order. Reading it does not parse the input again.
	Blocks mr.Dataset[Block]
	// LastBlocks is Blocks for one last run, which frees the rows as soon as it has read them.
	LastBlocks mr.Dataset[Block]
	// Rows is the number of rows.
	Rows int64
	// Sizes holds the number of distinct strings in each domain.
	Sizes []int
	// Words holds each domain's strings in order of id.
	Words []mr.Dataset[Words]

	localBlocks mr.Cached[localBlock]
	ranked      mr.Cached[rankOutput]
	literals    []literalSet
}

// Encode numbers the strings of data's text columns. Domains gives each column the number,
// from 0, of its set of ids: {0, 0} for the two ends of an edge, {0, 1} for users and items.
func Encode(ctx context.Context, data table.Data, domains []int) (_ *Dictionary, err error) {
	if len(domains) == 0 || len(domains) != len(data.Text) {
		return nil, fmt.Errorf("there are %d text columns and %d domains", len(data.Text), len(domains))
	}
	n := slices.Max(domains) + 1
	d := &Dictionary{Sizes: make([]int, n), Words: make([]mr.Dataset[Words], n), literals: make([]literalSet, n)}
	defer func() {
		if err != nil {
			d.Release()
		}
	}()
	stats, err := d.read(ctx, data, domains)
	if err != nil {
		return nil, err
	}
	firsts, err := d.rankWords(ctx, stats)
	if err != nil {
		return nil, err
	}
	if err := d.rankLiterals(ctx, stats); err != nil {
		return nil, err
	}
	p := translateParams{domains, firsts, d.literals}
	d.Blocks = translateJob.Apply(d.localBlocks.Dataset, d.ranked.Dataset, p)
	d.LastBlocks = translateJob.Apply(d.localBlocks.Consume(), d.ranked.Dataset, p)
	return d, nil
}

// ReleaseBlocks frees the rows and keeps the names.
func (d *Dictionary) ReleaseBlocks() { d.localBlocks.Release() }

// Release frees the rows and the names.
func (d *Dictionary) Release() {
	d.localBlocks.Release()
	d.ranked.Release()
	for _, literals := range d.literals {
		literals.shared.Release(d.localBlocks.Session())
	}
}

type translateParams struct {
	domains  []int
	firsts   [][]uint32 // by domain, the first id of each range of words
	literals []literalSet
}

var translateJob = mr.Define2("dictionary.translate", func(p translateParams, localBlocks mr.Flow[localBlock], ranked mr.Flow[rankOutput]) mr.Flow[Block] {
	returned := mr.Shuffle(ranked, localBlocks.Partitions(), func(_ *mr.Task, in mr.In[rankOutput], out *mr.Shuffler[reply]) error {
		for r := range in.Records() {
			if len(r.reply.codes) > 0 {
				out.Emit(r.requester, r.reply)
			}
		}
		return nil
	}).Named("dictionary.return")
	return mr.Zip(localBlocks, returned, p.translate)
})

// translate replaces a partition's own codes with ids.
func (p translateParams) translate(t *mr.Task, localBlocks mr.In[localBlock], replies mr.In[reply], out *mr.Out[Block]) error {
	s := mr.Scratch[struct{ idOf, columns [][]uint32 }](t)
	if s.idOf == nil {
		s.idOf = make([][]uint32, len(p.firsts))
		s.columns = make([][]uint32, len(p.domains))
	}
	for r := range replies.Records() {
		idOf := s.idOf[r.domain]
		first := p.firsts[r.domain][r.from]
		if last := int(r.codes[len(r.codes)-1]); last >= len(idOf) {
			idOf = codec.Resized(idOf, last+1)
		}
		for i, code := range r.codes {
			idOf[code] = first + r.ranks[i]
		}
		s.idOf[r.domain] = idOf
	}
	for d := range localBlocks.Records() {
		for c, codes := range d.rows.IDs {
			ids := codec.Resized(s.columns[c], len(codes))
			domain := p.domains[c]
			s.columns[c] = ids
			if d.literal[c] {
				rankLiterals(ids, codes, p.literals[domain].shared.Get(t))
				continue
			}
			idOf := s.idOf[domain]
			for i, code := range codes {
				ids[i] = idOf[code]
			}
		}
		if d.rows.Len > 0 {
			out.Emit(Block{d.rows.Len, s.columns, d.rows.Numbers})
		}
	}
	return nil
}
