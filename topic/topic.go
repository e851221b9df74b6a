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
	"github.com/quarry/quarry/internal/threshold"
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
	o.K = cmp.Or(o.K, DefaultK)
	o.Method = cmp.Or(o.Method, LDA)
	o.MaxWords = cmp.Or(o.MaxWords, DefaultMaxWords)
	o.Alpha = cmp.Or(o.Alpha, DefaultAlpha)
	o.Beta = cmp.Or(o.Beta, DefaultBeta)
	o.Iterations = cmp.Or(o.Iterations, DefaultIterations)
	o.Tolerance = max(cmp.Or(o.Tolerance, DefaultTolerance), 0)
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

// Table gives a row for each topic: its number from 1, its weight, and up to so many of its likeliest words.
func (r *Result) Table(session *mr.Session, words int) table.Result {
	fields := []table.Field{{Name: "topic", Kind: table.Int}, {Name: "weight", Kind: table.Float}, {Name: "words", Kind: table.TextList}}
	return table.NewResult(session, fields, r.K(), func(i int, row *table.Row) {
		likeliest, _ := r.Likeliest(i, words)
		row.Int(int64(i + 1)).Float(r.Weights[i]).List(likeliest)
	})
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
		likeliest = append(likeliest, r.Vocabulary[w])
		probabilities = append(probabilities, row[w])
	}
	return likeliest, probabilities
}

const (
	// By default there are as many starts, up to mostStarts, as keep a pass within restartWork multiplications.
	restartWork = 8 << 20
	mostStarts  = 8
)

// entriesPerWord is how many counts a partition has for each word of the vocabulary. It keeps
// partitions large beside their sums, which are as large as the model.
var entriesPerWord = threshold.Size{Normal: 16, Tiny: 1}

// Fit finds topics by EM over cached word counts. With n(d, w) uses of word w in document d, a
// mixture θ(d, k) for each document and a distribution φ(k, w) for each topic, a pass is
//
//	E step: r(d, w) = n(d, w) / Σₖ θ(d, k) φ(k, w)
//	M step: θ(d, k) ∝ α + θ(d, k) Σ_w r(d, w) φ(k, w)
//	        φ(k, w) ∝ β + φ(k, w) Σ_d r(d, w) θ(d, k)
//
// The map does the E step and updates θ, which stays beside its document from pass to pass.
// The reduce adds up the sums over d, from which the driver updates φ.
func Fit(ctx context.Context, data table.Data, options Options) (*Result, error) {
	data = data.Complete()
	o, err := options.completed()
	if err = cmp.Or(err, o.check(data)); err != nil {
		return nil, err
	}
	v, err := findVocabulary(ctx, data, o)
	if err != nil {
		return nil, err
	}
	// The driver, the tasks of a pass and those that add up its sums hold about this many copies between them.
	const copies = 12
	cells := 8 * math.Ceil(float64(o.K)/8) * float64(len(v.words)) // Rows are padded.
	starts := cmp.Or(o.Restarts, int(min(max(restartWork/(float64(o.K)*float64(v.kept.documents)), 1), mostStarts)))
	if err := data.Session().Fit("the topics of every start, with their sums,", copies*8*cells*float64(starts)); err != nil {
		return nil, err
	}
	partitions := max(2, int(v.kept.documents)/(entriesPerWord.Get()*len(v.words)))
	documents, err := makeBags.Apply(data.Blocks, bagParams{o.Reading, v.words, partitions}).Cache(ctx)
	if err != nil {
		return nil, err
	}
	defer documents.Release()
	start, err := firstTopics(ctx, documents, v, topics{k: o.K, starts: starts, alpha: o.Alpha}, o.Seed)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Model:  Model{Reading: o.Reading, Columns: data.Text, Alpha: o.Alpha, Vocabulary: v.words},
		Starts: starts, Documents: v.total.documents, Words: v.total.occurrences, KeptWords: v.kept.occurrences, Common: v.common, Rare: v.rare,
	}
	if v.wasCutToLimit {
		r.Warnings = append(r.Warnings, fmt.Sprintf("only the %d commonest words are used; MaxWords allows more", o.MaxWords))
	}
	if int64(o.K) > min(r.Documents, int64(len(v.words))) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%d topics are more than %s of %s can tell apart",
			o.K, english.Plural(int(r.Documents), "document", ""), english.Plural(len(v.words), "distinct word", "")))
	}
	return r, r.iterate(ctx, documents.Dataset, start, o)
}

// A history is how one start has done in each pass.
type history struct {
	objectives []float64
	likelihood float64
	sizes      []float64
}

func (c history) objective() float64 { return c.objectives[len(c.objectives)-1] }

// converged reports whether the last pass gained under the tolerance, and no more than the one before.
// The second test is needed because EM gains little at first, while the topics are still alike.
func (c history) converged(tolerance float64) bool {
	n := len(c.objectives)
	if n < 3 {
		return false
	}
	last := c.objectives[n-1] - c.objectives[n-2]
	before := c.objectives[n-2] - c.objectives[n-3]
	return last <= tolerance && last <= max(before, 0)
}

// iterate runs EM from all the starts side by side, and keeps the best.
func (r *Result) iterate(ctx context.Context, documents mr.Dataset[bags], t topics, o Options) error {
	session := documents.Session()
	states := mr.Cached[state]{Dataset: noStates.Apply(session, documents.Partitions())}
	defer func() { states.Release() }()
	p := passParams{topics: t}
	histories := make([]history, t.starts)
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
		for start := range histories {
			c := &histories[start]
			own := sums[len(p.values)+sumsPerStart*start:]
			var prior float64
			prior, c.sizes = p.reestimate(updated, sums[:len(p.values)], start, o.Beta)
			c.likelihood = own[likelihoodSum] / float64(r.KeptWords)
			c.objectives = append(c.objectives, c.likelihood+(own[priorSum]+prior)/float64(r.KeptWords))
			if c.objective() > histories[best].objective() {
				best = start
			}
		}
		passes := len(histories[best].objectives)
		session.ReportPass(mr.Pass{Number: passes, Measure: "perplexity", Objective: math.Exp(-histories[best].likelihood)})
		r.Converged = histories[best].converged(o.Tolerance)
		if r.Converged || passes == o.Iterations {
			r.finish(p.topics, best, histories[best])
			return nil
		}
		p, histories = p.next(updated, histories, best)
	}
}

// trialPasses is how long all the starts run before only the best goes on.
var trialPasses = threshold.Size{Normal: 40, Tiny: 4}

// next returns the parameters of the next pass, and the histories of the starts that go on.
func (p passParams) next(updated []float64, histories []history, best int) (passParams, []history) {
	next := passParams{topics: p.topics, before: p.starts}
	next.values = updated
	if len(histories[0].objectives) < trialPasses.Get() || p.starts == 1 {
		for start := range p.starts {
			next.chosen = append(next.chosen, start)
		}
		return next, histories
	}
	kept := p.of(updated, best)
	next.starts = 1
	next.chosen = []int{best}
	next.values = nil
	for w := range kept.Rows {
		next.values = append(next.values, kept.Row(w)...)
	}
	return next, histories[best : best+1]
}

// finish fills in the result from one start, with its topics by falling weight.
func (r *Result) finish(t topics, start int, c history) {
	r.Iterations = len(c.objectives)
	r.Objectives = c.objectives
	r.Perplexity = math.Exp(-c.likelihood)
	order := make([]int, t.k)
	for j := range order {
		order[j] = j
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(c.sizes[b], c.sizes[a]) })
	byTopic := kernel.Dense(make([]float64, t.k*len(r.Vocabulary)), t.k, len(r.Vocabulary))
	kernel.Transpose(byTopic, t.of(t.values, start).Part(0, 0, len(r.Vocabulary), t.k))
	for _, j := range order {
		r.Probabilities = append(r.Probabilities, byTopic.Row(j)...)
		r.Weights = append(r.Weights, c.sizes[j]/floats.Sum(c.sizes))
	}
}
