package learn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// Examples are a table to learn from, in which only features may be missing. A column without a role below is
// a feature: a numeric one as it is, and a text one as an indicator for each of its values.
type Examples struct {
	table.Data
	// Label names the column to predict: a text column of classes, or a numeric one of values.
	Label string
	// Regress reads a label that is held as text, as that of a sparse table is, as a value.
	Regress bool
	// Document names a text column, if any, whose words are features.
	Document string
	Words    words.Options
	// Weight names a numeric column, if any, that weighs the rows.
	Weight string
	// Balance weighs the rows so that every class has the same total weight.
	Balance bool
	// Group names a text column, if any, whose equal cells mark rows that a split keeps together.
	Group string
	// Time names a numeric column, if any, by which a split tests only on rows later than those it learns from.
	// It is a feature too, unless TimeIsNoFeature is set.
	Time            string
	TimeIsNoFeature bool

	// splitAtRandom makes a split pass over Group and Time.
	splitAtRandom bool
}

// isFeature reports whether a column is one that has no other role.
func (e Examples) isFeature(name string) bool {
	return !slices.Contains([]string{e.Label, e.Document, e.Weight, e.Group}, name) && (name != e.Time || !e.TimeIsNoFeature) || name == ""
}

// ErrNoRows is the error for examples of which none has all the values that are needed.
var ErrNoRows = errors.New("there is no complete row to learn from")

// classifies reports whether the label is a class.
func (e Examples) classifies() bool { return !e.Regress && slices.Contains(e.Text, e.Label) }

// Expect returns an error unless the label is of the kind that a method predicts.
func (e Examples) Expect(classes bool) error {
	switch {
	case !slices.Contains(e.Text, e.Label) && !slices.Contains(e.Numbers, e.Label):
		return fmt.Errorf("the table has no column %q to be the label", e.Label)
	case classes && !e.classifies():
		return fmt.Errorf("the label %s must be a text column of classes", e.Label)
	case !classes && e.classifies():
		return fmt.Errorf("the label %s must be a numeric column", e.Label)
	}
	return nil
}

// partialEncoder returns the encoder as far as the names of the columns settle it.
func (e Examples) partialEncoder() Encoder {
	encoder := Encoder{Label: e.Label, Regress: !e.classifies(), Sparse: e.Sparse, Document: e.Document, Words: e.Words, Schema: e.Schema, Fills: true}
	for _, name := range e.Numbers {
		if e.isFeature(name) {
			encoder.Numbers = append(encoder.Numbers, name)
		}
	}
	for _, name := range e.Text {
		if e.isFeature(name) {
			encoder.Categories = append(encoder.Categories, Category{Name: name})
		}
	}
	return encoder
}

// Options say how a method wants its features.
type Options struct {
	// Scale centres each number and divides it by its deviation over n. Numbers that stay sparse are only divided.
	Scale bool
	// ScaleUnlike is Scale, but only where the columns' units plainly differ. It suits a method that measures distances.
	ScaleUnlike bool
	// Coding says which values of a category get an indicator.
	Coding Coding
	// Cache parses the input only once, for a method that reads its rows again and again.
	Cache bool
	// Measure keeps the means and deviations of the numbers.
	Measure bool
}

// A Coding says which values of a category get an indicator.
type Coding int

// The codings. Without a penalty, a linear model cannot tell a full set of indicators from an intercept or from another full set.
const (
	EveryValue   Coding = iota
	AgainstFirst        // none for a category's first value, which is the reference
	OneFullSet          // every value of the first category, and the others as in AgainstFirst
)

// A Training set is examples that have been encoded.
type Training struct {
	Encoder Encoder
	Rows    mr.Dataset[Rows]
	// ClassRows counts the rows of each class.
	ClassRows []int64
	// Means and Deviations, if they were asked for, are those of the numbers as encoded.
	Means, Deviations []float64
	// Release frees what was cached.
	Release func()

	// classFactors multiply the weights of each class's rows, once they have been weighed.
	classFactors []float64
}

// Prepare learns the encoding of examples. That takes a pass, unless the label
// and all the features are numbers that are used as they stand.
func Prepare(ctx context.Context, examples Examples, options Options) (t Training, err error) {
	examples.Data = examples.Complete()
	t = Training{Encoder: examples.partialEncoder(), Release: func() {}}
	// Words are quick to read and slow to encode, so only their encoded form is kept.
	if options.Cache && examples.Document == "" {
		parsed, err := examples.Blocks.Cache(ctx)
		if err != nil {
			return t, err
		}
		examples.Blocks, t.Release = parsed.Dataset, parsed.Release
	}
	if !t.Encoder.Regress || len(t.Encoder.Numbers) == 0 || !t.Encoder.onlyNumbers() || options.Scale || options.Measure || options.ScaleUnlike || examples.Partial {
		statistics, err := survey(ctx, examples, surveyPlan{Moments: options.Scale || options.Measure || !examples.Sparse})
		options.Scale = options.Scale || err == nil && options.ScaleUnlike && statistics.unitsDiffer()
		if err == nil && options.Scale {
			err = statistics.CheckDeviations()
		}
		if err != nil {
			t.Release()
			return t, err
		}
		t.Encoder, t.ClassRows = statistics.encoder(options), statistics.ClassRows
		if options.Measure {
			scaling := t.Encoder.Scaling
			t.Means, t.Deviations = scaling.Apply(new([]float64), statistics.Means), statistics.Deviations
			for j, factor := range scaling.Factor {
				t.Deviations[j] *= factor
			}
		}
	}
	t.Rows = t.Encoder.encodeExamples(examples)
	if options.Cache && !t.Encoder.onlyNumbers() {
		defer t.Release()
		encoded, err := t.Rows.Cache(ctx)
		if err != nil {
			return t, err
		}
		t.Rows, t.Release = encoded.Dataset, encoded.Release
	}
	return t, nil
}

// encodeExamples is [Encoder.Encode] for examples, whose weights it keeps.
func (e *Encoder) encodeExamples(examples Examples) mr.Dataset[Rows] {
	return encodeJob.Apply(examples.Blocks, encodePlan{*e, columnNamesOf(examples.Data, examples.Weight), !examples.Partial})
}

// Len returns the number of rows, if the label is a class.
func (t *Training) Len() (rows int64) {
	for _, n := range t.ClassRows {
		rows += n
	}
	return rows
}

// Sample collects about the given share of the rows, evenly spread, in blocks.
func (t *Training) Sample(ctx context.Context, share float64) ([]Rows, error) {
	return sampleJob.Apply(t.Rows, share).Collect(ctx)
}

var sampleJob = mr.Define("learn.sample", func(share float64, rows mr.Flow[Rows]) mr.Flow[Rows] {
	return mr.MapPartitions(rows, func(t *mr.Task, in mr.In[Rows], out *mr.Out[Rows]) error {
		// Steps of the golden ratio fall in with no period that the rows may have.
		const step = 0x9e3779b97f4a7c15
		position, bound := mix(uint64(t.Partition())), uint64(min(share, 1)*(1<<63))
		var taken Rows
		for block := range in.Borrowed() {
			for i := range block.Len {
				position += step
				if position>>1 < bound {
					taken.appendRow(&block, i)
				}
			}
		}
		if taken.Len > 0 {
			out.Emit(taken)
		}
		return nil
	})
})
