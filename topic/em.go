package topic

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr"
)

type matrix = kernel.Matrix[float64]

// topics holds each word's probability in each topic, for one or more starts that run side by side.
type topics struct {
	k, starts int
	alpha     float64
	// values has a row for each word, and for each start k columns padded with zeros.
	values []float64
}

func (t topics) width() int { return kernel.Padded(t.k) }

// of returns one start's columns of a matrix that is laid out like the topics.
func (t topics) of(values []float64, start int) matrix {
	columns := t.starts * t.width()
	return kernel.Dense(values, len(values)/columns, columns).Part(0, start*t.width(), len(values)/columns, t.width())
}

// minProbability keeps a probability that EM drives towards zero from becoming subnormal, which is slow, or zero, which is final.
const minProbability = 1e-100

// A fitter fits the mixtures of documents, for one task.
type fitter struct{ probabilities, ratios, logs, gains []float64 }

// expect is the E step for one document. It finds each word's probability under the mixture, and the ratio r of its count to that.
func (f *fitter) expect(words matrix, ids []uint32, counts, mixture []float64) {
	kernel.GatherDots(kernel.Resize(&f.probabilities, len(ids)), words, ids, mixture)
	floats.DivTo(kernel.Resize(&f.ratios, len(ids)), counts, f.probabilities)
}

// maximise is the M step for one document's mixture, from the ratios that expect found.
func (f *fitter) maximise(t topics, words matrix, ids []uint32, mixture []float64) {
	clear(kernel.Resize(&f.gains, len(mixture)))
	kernel.AddGathered(f.gains, words, ids, f.ratios)
	var total float64
	for j, gain := range f.gains[:t.k] {
		mixture[j] = mixture[j]*gain + t.alpha + minProbability
		total += mixture[j]
	}
	floats.Scale(1/total, mixture)
}

// improve makes some EM steps on a mixture, with the topics fixed.
func (f *fitter) improve(t topics, words matrix, ids []uint32, counts, mixture []float64, steps int) {
	for range steps {
		f.expect(words, ids, counts, mixture)
		f.maximise(t, words, ids, mixture)
	}
}

func (f *fitter) logLikelihood(counts []float64) float64 {
	kernel.Log(kernel.Resize(&f.logs, len(counts)), f.probabilities)
	return floats.Dot(counts, f.logs)
}

// setUniform gives each topic the same share.
func (t topics) setUniform(mixture []float64) {
	clear(mixture)
	floats.AddConst(1/float64(t.k), mixture[:t.k])
}

// A state is the mixtures of one block of documents or, last in its partition, that partition's sums.
type state struct{ mixtures, sums []float64 }

type passParams struct {
	topics
	// before is the number of starts in the last pass, and chosen are those that go on.
	before int
	chosen []int
}

// mixtureSteps is how often a pass updates each mixture, which costs less than updating the topics.
const mixtureSteps = 2

// The sums of a pass are the words' ratios, laid out like the topics, and then these for each start.
const (
	likelihoodSum = iota
	priorSum
	sumsPerStart
)

// pass is one E step, and the M step of the mixtures, which stay with their documents.
var pass = mr.Define2("topics.pass", func(p passParams, documents mr.Flow[bags], states mr.Flow[state]) mr.Flow[state] {
	return mr.Zip(documents, states, func(t *mr.Task, documents mr.In[bags], states mr.In[state], out *mr.Out[state]) error {
		s := mr.Scratch[struct {
			fitter
			state
		}](t)
		clear(kernel.Resize(&s.sums, len(p.values)+sumsPerStart*p.starts))
		nextState, stop := iter.Pull(states.Records())
		defer stop()
		for b := range documents.Records() {
			old, _ := nextState()
			kernel.Resize(&s.mixtures, b.Records()*p.starts*p.width())
			for start := range p.starts {
				s.fitBlock(p, start, &b, old.mixtures, s.state)
			}
			out.Emit(state{mixtures: s.mixtures})
		}
		out.Emit(state{sums: s.sums})
		return nil
	})
})

// fitBlock updates one start's mixtures for a block of documents, and adds to its sums.
func (f *fitter) fitBlock(p passParams, start int, b *bags, old []float64, next state) {
	words := p.of(p.values, start)
	ratios := p.of(next.sums[:len(p.values)], start)
	mixtures := p.of(next.mixtures, start)
	sums := next.sums[len(p.values)+sumsPerStart*start:]
	for i := range b.Records() {
		ids, counts := b.Row(i)
		mixture := mixtures.Row(i)
		if old == nil {
			p.setUniform(mixture)
		} else {
			copy(mixture, old[(i*p.before+p.chosen[start])*p.width():])
		}
		f.improve(p.topics, words, ids, counts, mixture, mixtureSteps-1)
		f.expect(words, ids, counts, mixture)
		kernel.Scatter(ratios, ids, f.ratios, mixture)
		sums[likelihoodSum] += f.logLikelihood(counts)
		sums[priorSum] += f.logPrior(p.alpha, mixture[:p.k])
		f.maximise(p.topics, words, ids, mixture)
	}
}

// logPrior returns the log density of a Dirichlet prior that adds smoothing to each count, less its constant.
func (f *fitter) logPrior(smoothing float64, probabilities []float64) float64 {
	if smoothing == 0 {
		return 0
	}
	kernel.Log(kernel.Resize(&f.logs, len(probabilities)), probabilities)
	return smoothing * floats.Sum(f.logs)
}

var noStates = mr.DefineSource("topics.start", func(partitions int) mr.Flow[state] {
	return mr.Generate(partitions, func(*mr.Task, *mr.Out[state]) error { return nil })
})

var addSums = mr.Define("topics.sums", func(n int, states mr.Flow[state]) mr.Flow[[]float64] {
	return mr.Aggregate(states, mr.VectorSum(n, func(_ *mr.Task, sum []float64, states []state) {
		for _, s := range states {
			kernel.AddScaled(sum[:len(s.sums)], 1, s.sums)
		}
	}))
})

// reestimate is the M step of one start's topics. It returns their log prior as they
// were, and the expected number of words in each.
func (t topics) reestimate(next []float64, ratios []float64, start int, beta float64) (logPrior float64, sizes []float64) {
	words := t.of(t.values, start)
	gains := t.of(ratios, start)
	updated := t.of(next, start)
	var f fitter
	sizes = make([]float64, t.k)
	for w := range words.Rows {
		logPrior += f.logPrior(beta, words.Row(w)[:t.k])
		floats.Add(sizes, floats.MulTo(updated.Row(w), words.Row(w), gains.Row(w))[:t.k])
	}
	smoothing := math.Max(beta, minProbability)
	factors := make([]float64, t.k)
	for j, size := range sizes {
		factors[j] = 1 / (size + smoothing*float64(words.Rows))
	}
	for w := range words.Rows {
		for j, expected := range updated.Row(w)[:t.k] {
			updated.Row(w)[j] = (expected + smoothing) * factors[j]
		}
	}
	return logPrior, sizes
}
