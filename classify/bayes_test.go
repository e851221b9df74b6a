package classify_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/internal/testkit"
)

func TestBayesMatchesTheTextbook(t *testing.T) {
	const classes, alpha = 3, 0.5
	// There are several partitions, and counts far past what one byte holds.
	s := problem{rows: 50_000, classes: classes, numbers: 1, levels: 4, words: 30}.slices()
	var values [classes][]float64
	var wordTotals [classes]float64
	levels, words := map[string]*[classes]float64{}, map[string]*[classes]float64{}
	add := func(counts map[string]*[classes]float64, key string, class int) {
		if counts[key] == nil {
			counts[key] = new([classes]float64)
		}
		counts[key][class]++
	}
	for i, text := range s.Text {
		class, _ := strconv.Atoi(text[0])
		values[class] = append(values[class], s.Numbers[i][0])
		add(levels, text[1], class)
		for word := range strings.FieldsSeq(text[2]) {
			add(words, word, class)
			wordTotals[class]++
		}
	}
	var want []float64
	for i, text := range s.Text[:50] {
		joint := make([]float64, classes)
		for c := range joint {
			rows := float64(len(values[c]))
			mean, deviation := stat.PopMeanStdDev(values[c], nil)
			joint[c] = rows * math.Exp(distuv.Normal{Mu: mean, Sigma: deviation}.LogProb(s.Numbers[i][0]))
			joint[c] *= (levels[text[1]][c] + alpha) / (rows + alpha*float64(len(levels)))
			for word := range strings.FieldsSeq(text[2]) {
				joint[c] *= (words[word][c] + alpha) / (wordTotals[c] + alpha*float64(len(words)))
			}
		}
		floats.Scale(1/floats.Sum(joint), joint)
		want = append(want, joint...)
	}
	examples := labelled(t, testkit.Session(t), s)
	m, err := classify.NaiveBayes(t.Context(), examples, classify.BayesOptions{Alpha: alpha})
	testkit.Check(t, err)
	sameWithin(t, "the probabilities", probabilitiesOf(t, m, examples.Data)[:len(want)], want, 1e-8)
}

func TestAWideColumnDoesNotDrownANarrowOne(t *testing.T) {
	s := problem{rows: 600, classes: 2, numbers: 2}.slices()
	var results [2][]float64
	for i := range results {
		examples := labelled(t, testkit.Session(t), s)
		m, err := classify.NaiveBayes(t.Context(), examples, classify.BayesOptions{})
		testkit.Check(t, err)
		results[i] = probabilitiesOf(t, m, examples.Data)
		for _, row := range s.Numbers {
			row[0] *= 1e9
		}
	}
	sameWithin(t, "the probabilities", results[1], results[0], 0.01)
}
