package topic

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// A use is how often a word occurs, and in how many documents.
type use struct{ times, documents int64 }

func (u use) plus(other use) use { return use{u.times + other.times, u.documents + other.documents} }

type usage = mr.Pair[string, use]

// everything is the key of the totals. No word is empty, and it sorts first.
const everything = ""

type usageParams struct {
	reading Reading
	most    int
}

// commonestWords gives the totals and then the commonest words.
var commonestWords = mr.Define("topics.vocabulary", func(p usageParams, blocks mr.Flow[table.Block]) mr.Flow[usage] {
	return mr.Top(mr.ReduceByKey(mr.MapPartitions(p.reading.documents(blocks), countUses), use.plus), p.most+1, mr.Order[usage]{
		Key:     func(u *usage) uint64 { return ^uint64(u.Value.times) },
		Compare: func(a, b *usage) int { return strings.Compare(a.Key, b.Key) },
	})
})

// heldWordBytes bounds the table of one task.
const heldWordBytes = 8 << 20

func countUses(_ *mr.Task, in mr.In[document], out *mr.Out[usage]) error {
	type tally struct {
		use
		lastDocument int64
	}
	var seen intern.Table
	var tallies []tally
	var ids []uint32
	var total use
	flush := func() {
		for id, t := range tallies {
			mr.Emit(out, strings.Clone(seen.Key(uint32(id))), t.use)
		}
		seen.Reset()
		tallies = tallies[:0]
	}
	for d := range in.Records() {
		total = total.plus(use{int64(len(d.words)), 1})
		ids = codec.Resized(ids[:0], len(d.words))
		seen.Add(ids, d.words)
		tallies = append(tallies, make([]tally, seen.Len()-len(tallies))...)
		for _, id := range ids {
			t := &tallies[id]
			t.times++
			t.documents += min(total.documents-t.lastDocument, 1)
			t.lastDocument = total.documents
		}
		if seen.Size() > heldWordBytes {
			flush()
		}
	}
	flush()
	mr.Emit(out, everything, total)
	return nil
}

// A vocabulary is the words that a model keeps, commonest first.
type vocabulary struct {
	words         []string
	times         []float64
	kept          use // its documents count each document once for each of its words
	total         use
	common, rare  int
	wasCutToLimit bool
}

// fewDocuments is how many it takes to tell which words are common or rare.
const fewDocuments = 20

func findVocabulary(ctx context.Context, data table.Data, o Options) (vocabulary, error) {
	uses, err := commonestWords.Apply(data.Blocks, usageParams{o.Reading, o.MaxWords}).Collect(ctx)
	if err != nil {
		return vocabulary{}, err
	}
	if len(uses) < 2 {
		return vocabulary{}, errors.New("there are no words in the input")
	}
	total, uses := uses[0].Value, uses[1:]
	v := prune(total, uses, o, !o.KeepAllWords && total.documents >= fewDocuments)
	if len(v.words) < 2*o.K || v.kept.times < total.times/10 {
		v = prune(total, uses, o, false) // Too little would be left to learn from.
	}
	if len(v.words) == 0 {
		return v, errors.New("no word is left; lower --min-documents or raise --max-share")
	}
	v.wasCutToLimit = len(uses) == o.MaxWords && v.rare == 0
	return v, nil
}

// prune applies the limits that were given and, if automatic, the default ones.
func prune(total use, uses []usage, o Options, automatic bool) vocabulary {
	v, all, least := vocabulary{total: total}, float64(total.documents), o.MinDocuments
	if automatic {
		least = cmp.Or(least, 2)
	}
	for _, u := range uses {
		share := float64(u.Value.documents) / all
		common := o.MaxShare > 0 && share > o.MaxShare
		if automatic && o.MaxShare == 0 && !o.Pairs {
			// A topic's words come in bursts. One that is everywhere, as if strewn by chance, says nothing.
			byChance := 1 - math.Exp(-float64(u.Value.times)/all)
			common = share > 0.5 && share > 0.9*byChance || words.IsStopWord(strings.ToLower(u.Key))
		}
		switch {
		case common:
			v.common++
		case u.Value.documents < int64(least):
			v.rare++
		default:
			v.words, v.times, v.kept = append(v.words, u.Key), append(v.times, float64(u.Value.times)), v.kept.plus(u.Value)
		}
	}
	return v
}
