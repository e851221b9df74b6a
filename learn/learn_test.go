package learn_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

func dataOf(t *testing.T, session *mr.Session, s table.Slices) table.Data {
	t.Helper()
	data, err := table.FromSlices(session, s)
	testkit.Check(t, err)
	return data
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 1e-12)); diff != "" {
		t.Errorf("%s (- want, + got):\n%.2000s", what, diff)
	}
}

func TestEncoding(t *testing.T) {
	session := testkit.Session(t)
	examples := learn.Examples{Label: "y", Document: "note", Data: dataOf(t, session, table.Slices{
		NumberNames: []string{"x", "constant"}, Numbers: [][]float64{{1e9 + 1, 5}, {1e9 + 5, 5}},
		TextNames: []string{"y", "size", "note"}, Text: [][]string{{"10", "small", "Wet wet sand"}, {"9", "large", "sand"}},
	})}
	training, err := learn.Prepare(t.Context(), examples, learn.Options{Scale: true, Coding: learn.AgainstFirst})
	testkit.Check(t, err)
	e := &training.Encoder
	same(t, "the classes", e.Classes, []string{"9", "10"})
	same(t, "the terms", e.Terms(), []string{"x", "constant", "size=small", "sand", "wet"})

	// Another table has its columns in another order, and values that are new.
	rows, err := e.Encode(dataOf(t, session, table.Slices{
		NumberNames: []string{"constant", "x"}, Numbers: [][]float64{{5, 1e9 + 1}, {6, 1e9 + 7}},
		TextNames: []string{"note", "size", "y"}, Text: [][]string{{"wet sand, wet", "small", "10"}, {"dry", "huge", "11"}},
	})).One(t.Context())
	testkit.Check(t, err)
	wet := 2 * (1 + math.Log(1.5))
	same(t, "the features", rows.Dense(new([]float64), 0, 2, e.Width()), []float64{-1, 0, 1, 1 / math.Hypot(1, wet), wet / math.Hypot(1, wet), 2, 1, 0.5, 0, 0})
	same(t, "the labels", rows.Truth, learn.Truth{Classes: []int32{1, 2}, Strangers: []string{"11"}})
	same(t, "the unseen values", rows.Unseen, 2)
}

// sortedByLabel has classes of very different sizes, one after another. Its number is the row's.
func sortedByLabel(sizes ...int) (s table.Slices) {
	s.NumberNames, s.TextNames = []string{"row"}, []string{"y"}
	for class, size := range sizes {
		for range size {
			s.Numbers, s.Text = append(s.Numbers, []float64{float64(len(s.Text) + 1)}), append(s.Text, []string{strconv.Itoa(class)})
		}
	}
	return s
}

// rowsByClass lists the numbers of each class's rows.
func rowsByClass(t *testing.T, examples learn.Examples) map[string][]float64 {
	t.Helper()
	found := map[string][]float64{}
	testkit.Check(t, examples.Blocks.Each(t.Context(), func(blocks []table.Block) error {
		for _, block := range blocks {
			for i, class := range block.Text[0] {
				found[class] = append(found[class], block.Numbers[i])
				if float64(block.Row(i)) != block.Numbers[i] {
					return errors.New("a row has lost its number")
				}
			}
		}
		return nil
	}))
	return found
}

func TestHoldoutIsStratifiedAndRandom(t *testing.T) {
	s := sortedByLabel(300_000, 1000, 5, 1)
	held := func(session *mr.Session, seed uint64) map[string][]float64 {
		examples := learn.Examples{Data: dataOf(t, session, s), Label: "y"}
		train, test, err := learn.Holdout(t.Context(), examples, 0.2, seed)
		testkit.Check(t, err)
		kept, held := rowsByClass(t, train), rowsByClass(t, test)
		same(t, "the held-out rows", []int{len(held["0"]), len(held["1"]), len(held["2"]), len(held["3"])}, []int{60_000, 200, 1, 0})
		same(t, "a class's rows", slices.Sorted(slices.Values(append(kept["1"], held["1"]...))), slices.Concat(s.Numbers[300_000:301_000]...))
		return held
	}
	first := mrtest.Same(t, func(session *mr.Session) (map[string][]float64, error) { return held(session, 1), nil })
	if mean := stat.Mean(first["0"], nil); math.Abs(mean-150_000) > 1500 {
		t.Errorf("the held-out rows lie around row %v", mean)
	}
	shared := slices.DeleteFunc(held(testkit.Session(t), 2)["1"], func(row float64) bool { return !slices.Contains(first["1"], row) })
	if len(shared) < 20 || len(shared) > 60 {
		t.Errorf("two seeds share %d of 200 rows, not about 40", len(shared))
	}
}

// An echo answers with its one feature: as the value, or as the log odds of the second class.
type echo struct{ learn.Encoder }

func (e *echo) Features() *learn.Encoder { return &e.Encoder }

func (e *echo) Predict(_ context.Context, data table.Data) (mr.Dataset[learn.Predictions], error) {
	return echoJob.Apply(e.Encode(data), len(e.Classes)), nil
}

var echoJob = mr.Define("echo", func(classes int, rows mr.Flow[learn.Rows]) mr.Flow[learn.Predictions] {
	return learn.PredictBlocks(rows, classes, func(_ *mr.Task, rows *learn.Rows, p *learn.Predictions) {
		copy(p.Values, rows.Numbers)
		if classes > 0 {
			for i, x := range rows.Numbers {
				p.Probabilities[2*i], p.Probabilities[2*i+1] = 0, x
			}
			p.Softmax()
		}
	})
})

func TestEveryRowIsTestedInOneFold(t *testing.T) {
	examples := learn.Examples{Data: dataOf(t, testkit.Session(t), sortedByLabel(13, 7)), Label: "y"}
	trained := map[float64]int{}
	scores, err := learn.CrossValidate(t.Context(), examples, 5, 1, func(train learn.Examples) (*echo, error) {
		rows := rowsByClass(t, train)
		if a, b := len(rows["0"]), len(rows["1"]); a+b != 16 || b < 5 || b > 6 {
			t.Errorf("a fold trains on %d and %d rows", a, b)
		}
		for _, row := range append(rows["0"], rows["1"]...) {
			trained[row]++
		}
		training, err := learn.Prepare(t.Context(), train, learn.Options{})
		return &echo{training.Encoder}, err
	})
	testkit.Check(t, err)
	for row := range 20 {
		same(t, fmt.Sprint("the folds that train on row ", row+1), trained[float64(row+1)], 4)
	}
	same(t, "the confusion", scores.Matrix(), [][]int64{{0, 13}, {0, 7}})
	same(t, "the AUC", scores.AUC, 1)
}

func TestClassScores(t *testing.T) {
	data := dataOf(t, testkit.Session(t), table.Slices{
		Numbers: [][]float64{{-2}, {-1}, {1}, {1}, {900}, {800}}, Text: [][]string{{"a"}, {"a"}, {"a"}, {"b"}, {"b"}, {"new"}},
	})
	s, err := learn.Evaluate(t.Context(), &echo{learn.Encoder{Label: "c2", Classes: []string{"a", "b"}, Numbers: []string{"c1"}}}, data)
	testkit.Check(t, err)
	same(t, "the confusion", s.Matrix(), [][]int64{{2, 1, 0}, {0, 2, 0}, {0, 1, 0}})
	same(t, "the scores", []float64{s.Accuracy, s.Baseline, s.MacroF1, s.AUC, float64(s.Strangers)}, []float64{4. / 6, 0.5, (0.8 + 4./6) / 3, 5.5 / 6, 1})
	same(t, "the worst confusion", s.Worst(1), []learn.Confusion{{Actual: "a", Predicted: "b", Rows: 1}})
	same(t, "the ROC curve", []float64{s.ROC[0], s.ROC[50], s.ROC[100], s.ROC[200]}, []float64{0.5, 0.875, 1, 1})
}

func TestLargeScoresMatchDirectSums(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var s table.Slices
	var byScore [2][400]float64
	var predicted, actual []float64
	for range 200_000 {
		class := random.IntN(2)
		score := random.IntN(300) + 100*class
		byScore[class][score]++
		predicted, actual = append(predicted, 1e9+float64(score)), append(actual, 1e9+float64(score+random.IntN(90)))
		s.Numbers, s.Text = append(s.Numbers, []float64{1e9 + float64(score), actual[len(actual)-1]}), append(s.Text, []string{strconv.Itoa(class)})
	}
	var ordered, pairs float64
	for low, negatives := range byScore[0] {
		for high, positives := range byScore[1] {
			pairs, ordered = pairs+negatives*positives, ordered+negatives*positives*float64(1+max(-1, min(1, high-low)))/2
		}
	}
	scores := mrtest.Same(t, func(session *mr.Session) (both [2]*learn.Scores, err error) {
		data := dataOf(t, session, s)
		both[0], err = learn.Evaluate(t.Context(), &echo{learn.Encoder{Label: "c3", Classes: []string{"0", "1"}, Numbers: []string{"c1"}}}, data)
		testkit.Check(t, err)
		both[1], err = learn.Evaluate(t.Context(), &echo{learn.Encoder{Label: "c2", Regress: true, Numbers: []string{"c1"}}}, data)
		return both, err
	})
	same(t, "the AUC", scores[0].AUC, ordered/pairs)
	if want := stat.RSquaredFrom(predicted, actual, nil); math.Abs(scores[1].RSquared-want) > 1e-9 {
		t.Errorf("R² is %v, want %v", scores[1].RSquared, want)
	}
	same(t, "the size of the sample", len(scores[1].Residuals), learn.ResidualSample)
}
