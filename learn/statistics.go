package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/quarry/quarry/internal/moments"
)

// Statistics describe each feature in each class. Their tables hold one value for each class, feature after feature.
type Statistics struct {
	// Encoder gives an indicator to every value of a category, and counts words.
	Encoder   Encoder
	Rows      int64
	ClassRows []int64
	// Means and Deviations, over n, are those of the numbers, a sparse table's zeros included.
	Means, Deviations []float64
	// Counts is set when the numbers are sparse, and none is negative or a fraction.
	Counts bool
	// Levels counts the rows that have each value, for each category.
	Levels [][]float64
	// Words counts the uses of each word.
	Words []float64
}

// Survey gathers the statistics of classified examples in one pass.
func Survey(ctx context.Context, examples Examples) (*Statistics, error) {
	examples.Data = examples.Complete()
	if err := examples.Expect(true); err != nil {
		return nil, err
	}
	return survey(ctx, examples, surveyPlan{ByClass: true, Moments: true})
}

func survey(ctx context.Context, examples Examples, p surveyPlan) (*Statistics, error) {
	if err := examples.Expect(examples.classifies()); err != nil {
		return nil, err
	}
	p.Partial, p.Names, p.Budget = examples.partialEncoder(), columnNamesOf(examples.Data, examples.Weight), float64(examples.Session().Memory())
	f, err := surveyJob.Apply(examples.Blocks, p).One(ctx)
	switch err = cmp.Or(err, f.checkBudget(p.Budget)); {
	case err != nil:
		return nil, err
	case f.rows == 0:
		return nil, ErrNoRows
	case f.classes.Len() > MaxClasses:
		return nil, ErrTooManyClasses
	case f.classes.Len() == 1:
		return nil, fmt.Errorf("every row's %s is %q, and it takes two classes to learn", examples.Label, f.classes.Key(0))
	}
	c := f.statistics(&p)
	if c.Encoder.Width() == 0 {
		return nil, errors.New("there is no feature to learn from")
	}
	if err := moments.CheckWidest(c.Deviations, c.columnOf); err != nil {
		return nil, err
	}
	return c, nil
}

// CheckDeviations refuses a column that cannot be divided by its deviation. A survey has checked only the widest.
func (c *Statistics) CheckDeviations() error { return moments.Check(c.Deviations, c.columnOf) }

// columnOf names the number whose deviation is at a position.
func (c *Statistics) columnOf(at int) string {
	return c.Encoder.Terms()[at*c.Encoder.NumberWidth()/len(c.Deviations)]
}

// statistics puts the sums in an order that does not depend on how they were found.
func (f *surveySums) statistics(p *surveyPlan) *Statistics {
	c := &Statistics{Encoder: p.Partial, Rows: f.rows, Counts: p.Partial.Sparse && !f.fractional}
	e := &c.Encoder
	var groups []uint32
	e.Classes, groups = idOrder.sort(&f.classes)
	c.ClassRows = make([]int64, len(groups))
	for id, place := range groups {
		c.ClassRows[place] = f.classRows[id]
	}
	groupRows := c.ClassRows
	if !p.ByClass {
		groups, groupRows = []uint32{0}, []int64{f.rows}
	}
	c.Levels = make([][]float64, len(e.Categories))
	for j := range e.Categories {
		e.Categories[j].Levels, c.Levels[j] = f.levels[j].sorted(idOrder, groups)
	}
	e.Vocabulary, c.Words = f.words.sorted(wordOrder, groups)
	if e.Sparse {
		c.takeSparse(&f.columns, groups, groupRows)
		return c
	}
	c.Means, c.Deviations = make([]float64, len(e.Numbers)*len(groups)), make([]float64, len(e.Numbers)*len(groups))
	if p.Moments && len(e.Numbers) > 0 {
		c.takeNumbers(f, groups, groupRows)
	}
	return c
}

// A sparse table is held densely if it has this few columns, or this share of its cells is filled.
const (
	filledWidth = 64
	filledShare = 0.25
)

func (c *Statistics) takeSparse(columns *groupTable[moments.Spread], groups []uint32, groupRows []int64) {
	keys, places := columnOrder.sort(&columns.keys)
	e, filled := &c.Encoder, 0.0
	for _, key := range keys {
		e.Columns = append(e.Columns, columnOf(key))
	}
	c.Means, c.Deviations = make([]float64, len(keys)*len(groups)), make([]float64, len(keys)*len(groups))
	for g, cells := range columns.cells {
		for id, cell := range cells {
			filled += cell.Count
			cell.Add(float64(groupRows[groups[g]])-cell.Count, 0)
			at := int(places[id])*len(groups) + int(groups[g])
			c.Means[at], c.Deviations[at] = cell.Mean, cell.Deviation()
		}
	}
	e.Filled = len(keys) <= filledWidth || filled >= filledShare*float64(len(keys))*float64(c.Rows)
}

// encoder completes the encoder of statistics that have one group.
func (c *Statistics) encoder(options Options) Encoder {
	e := c.Encoder
	for j := range e.Categories {
		category := &e.Categories[j]
		category.Reference = category.OfNumber || options.Coding == AgainstFirst || options.Coding == OneFullSet && j > 0
		for _, rows := range c.Levels[j] {
			category.Shares = append(category.Shares, rows/float64(c.Rows))
		}
	}
	for _, rows := range c.Words {
		e.IDF = append(e.IDF, 1+math.Log(float64(1+c.Rows)/(1+rows)))
	}
	if options.Scale {
		e.Scaling = moments.Standardising(c.Means, c.Deviations) // They have been checked.
		if e.DenseWidth() == 0 {
			clear(e.Scaling.Centre)
		}
	}
	return e
}
