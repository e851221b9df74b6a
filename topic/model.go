package topic

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// A Model is some topics, each a distribution over words.
type Model struct {
	Reading
	// Columns names the text columns that it learnt from.
	Columns    []string `json:"columns"`
	Alpha      float64  `json:"alpha"`
	Vocabulary []string `json:"vocabulary"`
	// Probabilities holds a row over the vocabulary for each topic.
	Probabilities model.Floats `json:"probabilities"`
}

// K returns the number of topics.
func (m *Model) K() int { return len(m.Probabilities) / len(m.Vocabulary) }

// Validate implements model.Validator.
func (m *Model) Validate() error {
	if n := len(m.Vocabulary); n == 0 || len(m.Probabilities) == 0 || len(m.Probabilities)%n != 0 {
		return errors.New("its topics do not fit its vocabulary")
	}
	return nil
}

// Predict gives each document's mixture of topics, as component1 and so on, after its original
// columns if it has any; for pairs, after the user. A document with no known word has an even mixture.
func (m *Model) Predict(data table.Data) (table.Result, error) {
	fields := slices.Clone(data.Original)
	if m.Pairs && len(data.Text) > 0 {
		data = data.Complete()
		fields = []table.Field{{Name: data.Text[0], Kind: table.Text}}
	}
	for j := range m.K() {
		fields = append(fields, table.Field{Name: fmt.Sprint("component", j+1), Kind: table.Float})
	}
	return table.Result{Fields: fields, Batches: predict.Apply(data.Blocks, *m)}, m.check(data)
}

var predict = mr.Define("topics.predict", func(m Model, blocks mr.Flow[table.Block]) mr.Flow[table.Batch] {
	infer := m.inferrer()
	if m.Pairs {
		return table.Tabulate(byUser(blocks), func(t *mr.Task, d document, row *table.Row) {
			s := mr.Scratch[inference](t)
			infer.take(s, d.words)
			row.Text(d.user).Float(infer.mixture(s)...)
		})
	}
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Batch]) error {
		splitter := words.For(t, m.Words)
		s := mr.Scratch[inference](t)
		defer splitter.Done(t)
		for _, block := range blocks {
			columns := make([]table.Column, infer.k)
			for _, text := range block.Text[0] {
				for piece := range splitter.Pieces(text) {
					s.words = splitter.Append(s.words[:0], piece)
					infer.take(s, s.words)
				}
				for j, share := range infer.mixture(s) {
					columns[j].Floats = append(columns[j].Floats, share)
				}
			}
			out.Emit(block.Extend(columns...))
		}
		return nil
	})
})

// A Score says how well a model explains some documents.
type Score struct {
	// Perplexity is exp(−mean log probability) of the known words, under the mixtures that Predict gives.
	// It is NaN if no word is known.
	Perplexity     float64
	Known, Unknown int64
}

// Score scores documents.
func (m *Model) Score(ctx context.Context, data table.Data) (Score, error) {
	data = data.Complete()
	if err := m.check(data); err != nil {
		return Score{}, err
	}
	sums, err := score.Apply(data.Blocks, *m).One(ctx)
	if err != nil {
		return Score{}, err
	}
	return Score{math.Exp(-sums[0] / sums[1]), int64(sums[1]), int64(sums[2])}, nil
}

var score = mr.Define("topics.score", func(m Model, blocks mr.Flow[table.Block]) mr.Flow[[]float64] {
	infer := m.inferrer()
	return mr.Aggregate(m.documents(blocks), mr.VectorSum(3, func(t *mr.Task, sums []float64, documents []document) {
		s := mr.Scratch[inference](t)
		for _, d := range documents {
			infer.take(s, d.words)
			sums[2] += float64(len(d.words))
			if d.more {
				continue
			}
			infer.mixture(s)
			s.expect(infer.of(infer.values, 0), s.Columns, s.Values, s.shares)
			known := floats.Sum(s.Values)
			floats.Add(sums, []float64{s.logLikelihood(s.Values), known, -known})
		}
	}))
})

// An inferrer fits new documents' mixtures to fixed topics.
type inferrer struct {
	topics
	known *intern.Table
}

type inference struct {
	wordCounter
	fitter
	words          []string
	shares, before []float64
}

func (m *Model) inferrer() inferrer {
	t := topics{k: m.K(), starts: 1, alpha: m.Alpha}
	n := len(m.Vocabulary)
	t.values = make([]float64, n*t.width())
	kernel.Transpose(t.of(t.values, 0).Part(0, 0, n, t.k), kernel.Dense(m.Probabilities, t.k, n))
	return inferrer{t, newVocabularyTable(m.Vocabulary)}
}

// take adds words to the document whose mixture is wanted next.
func (in inferrer) take(s *inference, words []string) {
	if len(s.Ends) > 0 {
		s.reset()
	}
	s.add(in.known, words)
}

// mixture ends that document, and runs EM from an even mixture until no share moves by 1e-5, or for 500 steps.
func (in inferrer) mixture(s *inference) []float64 {
	s.endDocument()
	in.setUniform(kernel.Resize(&s.shares, in.width()))
	for range 100 {
		s.before = append(s.before[:0], s.shares...)
		s.improve(in.topics, in.of(in.values, 0), s.Columns, s.Values, s.shares, 5)
		if floats.Distance(s.before, s.shares, math.Inf(1)) < 5e-5 {
			break
		}
	}
	return s.shares[:in.k]
}
