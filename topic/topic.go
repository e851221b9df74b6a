// Package topic finds topics in documents, or tastes in pairs of users and items, by LDA and PLSI.
package topic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Method is a topic model.
type Method string

// The methods. Both are fitted by the same EM: PLSI is LDA without its priors.
const (
	LDA  Method = "lda"
	PLSI Method = "plsi"
)

// The defaults of the options.
const (
	DefaultK          = 10
	DefaultAlpha      = 0.1
	DefaultBeta       = 0.01
	DefaultIterations = 300
	DefaultTolerance  = 1e-4
	DefaultMaxWords   = 100_000
)

// largestPrior keeps the sums of smoothed counts finite.
const largestPrior = 1e100

// Options configure [Fit].
type Options struct {
	Reading
	// K is the number of topics.
	K      int
	Method Method // LDA by default
	// Alpha and Beta are LDA's priors, as the counts that they add to each topic of a
	// document and to each word of a topic.
	Alpha, Beta float64
	// Restarts is how many starts are tried. By default small inputs get several.
	Restarts int
	// Iterations is the most passes.
	Iterations int
	// Tolerance ends the loop when a pass gains less than this in log probability for each word.
	// If it is negative, every pass runs unless nothing changes.
	Tolerance float64
	// Seed decides the random choices.
	Seed uint64

	// By default, English stop words, words that are spread evenly over most documents, and words
	// of one document only are left out, unless too little would remain. KeepAllWords turns that off.
	KeepAllWords bool
	// MinDocuments and MaxShare replace the default limits on how many documents have a word.
	MinDocuments int
	MaxShare     float64
	// MaxWords keeps only that many of the commonest words.
	MaxWords int
}

func (o Options) completed() (Options, error) {
	o.K, o.Method, o.MaxWords = cmp.Or(o.K, DefaultK), cmp.Or(o.Method, LDA), cmp.Or(o.MaxWords, DefaultMaxWords)
	o.Alpha, o.Beta = cmp.Or(o.Alpha, DefaultAlpha), cmp.Or(o.Beta, DefaultBeta)
	o.Iterations, o.Tolerance = cmp.Or(o.Iterations, DefaultIterations), max(cmp.Or(o.Tolerance, DefaultTolerance), 0)
	if o.Method != LDA && o.Method != PLSI {
		return o, fmt.Errorf("there is no method called %q", o.Method)
	}
	if min(o.K, o.MaxWords, o.Iterations, o.Restarts) < 0 {
		return o, errors.New("the numbers of topics, words, restarts and iterations cannot be negative")
	}
	if !(min(o.Alpha, o.Beta) > 0) || max(o.Alpha, o.Beta) > largestPrior {
		return o, fmt.Errorf("alpha and beta are %v and %v, and must be above 0 and at most %g", o.Alpha, o.Beta, largestPrior)
	}
	if o.Method == PLSI {
		o.Alpha, o.Beta = 0, 0
	}
	return o, nil
}

// A Result is a fitted model and how it was found. Topics come by falling weight.
type Result struct {
	Model
	// Weights holds each topic's share of the words.
	Weights []float64
	// Perplexity is exp(−mean log probability) of the kept words, under their documents' fitted mixtures.
	Perplexity float64
	// Objectives holds, for each pass, the log probability for each word with the priors' part. It never falls.
	model.FitStats
	Starts int
	// Documents and Words count the input, and KeptWords those that are in the vocabulary.
	Documents, Words, KeptWords int64
	// Common and Rare count the distinct words that were left out.
	Common, Rare int
	Warnings     []string
}

// Likeliest returns up to n words of a topic, counted from 0, with their probabilities.
// It leaves out those of which the topic accounts for less than half a use.
func (r *Result) Likeliest(topic, n int) (likeliest []string, probabilities []float64) {
	row := r.Probabilities[topic*len(r.Vocabulary):][:len(r.Vocabulary)]
	floor := min(0.5/(r.Weights[topic]*float64(r.KeptWords)), floats.Max(row))
	var order []int
	for w, p := range row {
		if p >= floor {
			order = append(order, w)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(row[b], row[a]) })
	for _, w := range order[:min(n, len(order))] {
		likeliest, probabilities = append(likeliest, r.Vocabulary[w]), append(probabilities, row[w])
	}
	return likeliest, probabilities
}

const (
	// restartWork is how many multiplications a pass may cost for the sake of more starts.
	restartWork = 8 << 20
	mostStarts  = 8
	// entriesPerWord keeps partitions large beside their sums, which are as large as the model.
	entriesPerWord = 16
)

// Fit finds topics by EM over cached word counts. Each document's mixture stays beside
// it from pass to pass, and only the topics and their sums travel.
func Fit(ctx context.Context, data table.Data, options Options) (*Result, error) {
	o, err := options.completed()
	if err = cmp.Or(err, o.check(data)); err != nil {
		return nil, err
	}
	v, err := findVocabulary(ctx, data, o)
	if err != nil {
		return nil, err
	}
	cells := (float64(o.K) + 8) * float64(len(v.words))
	starts := cmp.Or(o.Restarts, int(min(max(restartWork/(float64(o.K)*float64(v.kept.documents)), 1), mostStarts)))
	if err := data.Session().Fit("the topics and their sums", 4*8*cells*float64(starts)); err != nil {
		return nil, err
	}
	partitions := max(2, int(v.kept.documents)/(entriesPerWord*len(v.words)))
	documents, err := makeBags.Apply(data.Blocks, bagParams{o.Reading, v.words, partitions}).Cache(ctx)
	if err != nil {
		return nil, err
	}
	defer documents.Release()
	start, err := seed(ctx, documents, v, topics{k: o.K, starts: starts, alpha: o.Alpha}, o.Seed)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Model:  Model{Reading: o.Reading, Columns: data.Text, Alpha: o.Alpha, Vocabulary: v.words},
		Starts: starts, Documents: v.total.documents, Words: v.total.times, KeptWords: v.kept.times, Common: v.common, Rare: v.rare,
	}
	if v.wasCutToLimit {
		r.Warnings = append(r.Warnings, fmt.Sprintf("only the %d commonest words are used; --max-words allows more", o.MaxWords))
	}
	if int64(o.K) > min(r.Documents, int64(len(v.words))) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%d topics are more than %s of %s can tell apart",
			o.K, english.Plural(int(r.Documents), "document", ""), english.Plural(len(v.words), "distinct word", "")))
	}
	return r, r.iterate(ctx, documents.Dataset, start, o)
}

// A climb is how one start has fared.
type climb struct {
	objectives []float64
	likelihood float64
	sizes      []float64
}

func (c climb) objective() float64 { return c.objectives[len(c.objectives)-1] }

// gainedUnder looks at two passes, since EM crawls while it leaves the symmetric start.
func (c climb) gainedUnder(tolerance float64) bool {
	n := len(c.objectives)
	if n < 3 {
		return false
	}
	last, before := c.objectives[n-1]-c.objectives[n-2], c.objectives[n-2]-c.objectives[n-3]
	return last <= tolerance && last <= max(before, 0)
}

func (r *Result) iterate(ctx context.Context, documents mr.Dataset[bags], t topics, o Options) error {
	session := documents.Session()
	states := mr.Cached[state]{Dataset: noStates.Apply(session, documents.Partitions())}
	defer func() { states.Release() }()
	p, climbs := passParams{topics: t}, make([]climb, t.starts)
	for {
		next, err := pass.Apply(documents, states.Dataset, p).Cache(ctx)
		if err != nil {
			return err
		}
		states.Release()
		states = next
		sums, err := addSums.Apply(states.Dataset, len(p.values)+sumsPerStart*p.starts).One(ctx)
		if err != nil {
			return err
		}
		updated := make([]float64, len(p.values))
		best := 0
		for start := range climbs {
			c, own := &climbs[start], sums[len(p.values)+sumsPerStart*start:]
			var prior float64
			prior, c.sizes = p.reestimate(updated, sums[:len(p.values)], start, o.Beta)
			c.likelihood = own[likelihoodSum] / float64(r.KeptWords)
			c.objectives = append(c.objectives, c.likelihood+(own[priorSum]+prior)/float64(r.KeptWords))
			if c.objective() > climbs[best].objective() {
				best = start
			}
		}
		passes := len(climbs[best].objectives)
		session.ReportPass(mr.Pass{Number: passes, Measure: "perplexity", Objective: math.Exp(-climbs[best].likelihood)})
		if r.Converged = climbs[best].gainedUnder(o.Tolerance); r.Converged || passes == o.Iterations {
			r.finish(p.topics, best, climbs[best])
			return nil
		}
		p, climbs = p.next(updated, climbs, best)
	}
}

// trialPasses is how long all the starts run before only the best goes on.
const trialPasses = 40

func (p passParams) next(updated []float64, climbs []climb, best int) (passParams, []climb) {
	next := passParams{topics: p.topics, before: p.starts}
	if next.values = updated; len(climbs[0].objectives) < trialPasses || p.starts == 1 {
		for start := range p.starts {
			next.chosen = append(next.chosen, start)
		}
		return next, climbs
	}
	kept := p.of(updated, best)
	next.starts, next.chosen, next.values = 1, []int{best}, nil
	for w := range kept.Rows {
		next.values = append(next.values, kept.Row(w)...)
	}
	return next, climbs[best : best+1]
}

func (r *Result) finish(t topics, start int, c climb) {
	r.Iterations = len(c.objectives)
	r.Objectives, r.Perplexity = c.objectives, math.Exp(-c.likelihood)
	order := make([]int, t.k)
	for j := range order {
		order[j] = j
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(c.sizes[b], c.sizes[a]) })
	byTopic := kernel.Dense(make([]float64, t.k*len(r.Vocabulary)), t.k, len(r.Vocabulary))
	kernel.Transpose(byTopic, t.of(t.values, start).Part(0, 0, len(r.Vocabulary), t.k))
	for _, j := range order {
		r.Probabilities, r.Weights = append(r.Probabilities, byTopic.Row(j)...), append(r.Weights, c.sizes[j]/floats.Sum(c.sizes))
	}
}
