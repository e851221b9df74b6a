package topic

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// A frequency is how often a word occurs, and in how many documents.
type frequency struct{ occurrences, documents int64 }

func (u frequency) plus(other frequency) frequency {
	return frequency{u.occurrences + other.occurrences, u.documents + other.documents}
}

type wordFrequency = mr.Pair[string, frequency]

// totalsKey is the key of the totals. No word is empty, and it sorts first.
const totalsKey = ""

type vocabularyParams struct {
	reading Reading
	most    int
	memory  int64
}

// commonestWords gives the totals and then the commonest words.
var commonestWords = mr.Define("topics.vocabulary", func(p vocabularyParams, blocks mr.Flow[table.Block]) mr.Flow[wordFrequency] {
	return mr.Top(mr.ReduceByKey(mr.MapPartitions(p.reading.documents(blocks), p.countFrequencies), frequency.plus), p.most+1, mr.Order[wordFrequency]{
		Key:     func(u *wordFrequency) uint64 { return ^uint64(u.Value.occurrences) },
		Compare: func(a, b *wordFrequency) int { return strings.Compare(a.Key, b.Key) },
	})
})

// tableBytes bounds the table of one task.
var tableBytes = threshold.Size{Normal: 8 << 20, Tiny: 1 << 10}

func (p vocabularyParams) countFrequencies(_ *mr.Task, in mr.In[document], out *mr.Out[wordFrequency]) error {
	type wordState struct {
		frequency
		lastDocument int64
	}
	var seen intern.Table
	var states []wordState
	var ids []uint32
	var total frequency
	flush := func() {
		for id, t := range states {
			mr.Emit(out, strings.Clone(seen.Key(uint32(id))), t.frequency)
		}
		seen.Reset()
		states = states[:0]
	}
	continues, known := false, 0
	for d := range in.Borrowed() {
		if !continues {
			total.documents++
			known = seen.Len()
		}
		continues = d.more
		total.occurrences += int64(len(d.words))
		ids = codec.Resized(ids[:0], len(d.words))
		seen.Add(ids, d.words)
		states = append(states, make([]wordState, seen.Len()-len(states))...)
		for _, id := range ids {
			t := &states[id]
			t.occurrences++
			t.documents += min(total.documents-t.lastDocument, 1) // 1 the first time in a document
			t.lastDocument = total.documents
		}
		if err := words.FitDistinct(seen.Len()-known, p.memory); err != nil {
			return err
		}
		if seen.Size() > tableBytes.Get() && !continues {
			flush()
		}
	}
	flush()
	mr.Emit(out, totalsKey, total)
	return nil
}

// A vocabulary is the words that a model keeps, commonest first.
type vocabulary struct {
	words         []string
	occurrences   []float64
	kept          frequency // its documents count each document once for each of its words
	total         frequency
	common, rare  int
	wasCutToLimit bool
}

// ErrNoWordLeft is returned if the limits on how many documents have a word leave out every word.
var ErrNoWordLeft = errors.New("no word is left; lower MinDocuments or raise MaxShare")

// fewDocuments is how many it takes to tell which words are common or rare.
const fewDocuments = 20

func findVocabulary(ctx context.Context, data table.Data, o Options) (vocabulary, error) {
	frequencies, err := commonestWords.Apply(data.Blocks, vocabularyParams{o.Reading, o.MaxWords, data.Session().Memory()}).Collect(ctx)
	if err != nil {
		return vocabulary{}, err
	}
	if len(frequencies) < 2 {
		return vocabulary{}, errors.New("there are no words in the input")
	}
	total := frequencies[0].Value
	frequencies = frequencies[1:]
	v := prune(total, frequencies, o, !o.KeepAllWords && total.documents >= fewDocuments)
	if len(v.words) < 2*o.K || v.kept.occurrences < total.occurrences/10 {
		v = prune(total, frequencies, o, false) // Too little would be left to learn from.
	}
	if len(v.words) == 0 {
		return v, ErrNoWordLeft
	}
	v.wasCutToLimit = len(frequencies) == o.MaxWords && v.rare == 0
	return v, nil
}

// prune applies the limits that were given and, if automatic, the default ones.
func prune(total frequency, frequencies []wordFrequency, o Options, automatic bool) vocabulary {
	v := vocabulary{total: total}
	all := float64(total.documents)
	least := o.MinDocuments
	if automatic {
		least = cmp.Or(least, 2)
	}
	for _, u := range frequencies {
		share := float64(u.Value.documents) / all
		common := o.MaxShare > 0 && share > o.MaxShare
		if automatic && o.MaxShare == 0 && !o.Pairs {
			// A topic's words come in bursts. One that is everywhere, as if placed at random, says nothing.
			byChance := 1 - math.Exp(-float64(u.Value.occurrences)/all)
			common = share > 0.5 && share > 0.9*byChance || words.IsStopWord(strings.ToLower(u.Key))
		}
		switch {
		case common:
			v.common++
		case u.Value.documents < int64(least):
			v.rare++
		default:
			v.words = append(v.words, u.Key)
			v.occurrences = append(v.occurrences, float64(u.Value.occurrences))
			v.kept = v.kept.plus(u.Value)
		}
	}
	return v
}
