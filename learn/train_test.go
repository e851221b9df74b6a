package learn_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/regress"
	"github.com/quarry/quarry/table"
)

// visits has the columns row, day and y, and the text patient. Days and patients repeat unevenly, in no order.
func visits(rows, days, patients int) (s table.Slices) {
	random := rand.New(rand.NewPCG(1, 2))
	s.NumberNames, s.TextNames = []string{"row", "day", "y"}, []string{"patient"}
	for i := range rows {
		day := float64(random.IntN(days) - days/2)
		s.Numbers = append(s.Numbers, []float64{float64(i), day, day + random.NormFloat64()})
		s.Text = append(s.Text, []string{fmt.Sprint("p", random.IntN(1+random.IntN(patients)))})
	}
	return s
}

// firstColumn lists the first number of each row.
func firstColumn(t *testing.T, examples learn.Examples) (rows []int) {
	t.Helper()
	blocks, err := examples.Blocks.Collect(t.Context())
	testkit.Check(t, err)
	for _, block := range blocks {
		for row := range slices.Chunk(block.Numbers, examples.Width) {
			rows = append(rows, int(row[0]))
		}
	}
	return rows
}

func foldRows(t *testing.T, s table.Slices, examples learn.Examples, n int) [][2][]int {
	t.Helper()
	return mrtest.Same(t, func(session *mr.Session) (rows [][2][]int, err error) {
		examples.Data = dataOf(t, session, s)
		folds, err := learn.Folds(t.Context(), examples, n, 1)
		for _, fold := range folds {
			rows = append(rows, [2][]int{firstColumn(t, fold.Train), firstColumn(t, fold.Test)})
		}
		return rows, err
	})
}

func TestFoldsKeepGroupsTogether(t *testing.T) {
	for _, patients := range []int{5, 400} {
		s := visits(3000, 10, patients)
		tested := make([]int, len(s.Text))
		for _, fold := range foldRows(t, s, learn.Examples{Label: "y", Group: "patient"}, 5) {
			learnt := map[string]bool{}
			for _, row := range fold[0] {
				learnt[s.Text[row][0]] = true
			}
			for _, row := range fold[1] {
				tested[row]++
				if learnt[s.Text[row][0]] {
					t.Fatalf("%s is on both sides", s.Text[row][0])
				}
			}
			if n := len(fold[1]); n == 0 || n+len(fold[0]) != 3000 || patients > 5 && (n < 550 || n > 650) {
				t.Errorf("with %d patients, a fold learns from %d rows and tests on %d", patients, len(fold[0]), n)
			}
		}
		same(t, "the times that a row is tested", []int{slices.Min(tested), slices.Max(tested)}, []int{1, 1})
	}
}

func TestSplitsByTimeTestOnLaterRows(t *testing.T) {
	s := visits(3000, 90, 3)
	examples := learn.Examples{Label: "y", Time: "day", Data: dataOf(t, testkit.Session(t), s)}
	train, test, err := learn.Holdout(t.Context(), examples, 0.25, 1)
	testkit.Check(t, err)
	byDay := func(a, b int) int { return int(s.Numbers[a][1] - s.Numbers[b][1]) }
	for i, fold := range append(foldRows(t, s, examples, 3), [2][]int{firstColumn(t, train), firstColumn(t, test)}) {
		if byDay(slices.MaxFunc(fold[0], byDay), slices.MinFunc(fold[1], byDay)) >= 0 {
			t.Errorf("split %d learns from a row that is no earlier than a tested one", i)
		}
		if math.Abs(float64(len(fold[0])-750*min(i+1, 3))) > 40 || math.Abs(float64(len(fold[1])-750)) > 40 {
			t.Errorf("split %d learns from %d rows and tests on %d", i, len(fold[0]), len(fold[1]))
		}
	}
	if _, err := learn.Folds(t.Context(), examples, 90, 1); !errors.Is(err, learn.ErrCannotSplit) {
		t.Errorf("90 days gave 90 folds, or the error %v", err)
	}
}

func TestScoresByClassLogLossAndAveragePrecision(t *testing.T) {
	logOdds, labels := []float64{-2, -1, 1, 1, 3, -0.5}, []string{"a", "a", "a", "b", "b", "b"}
	var s table.Slices
	logLoss := 0.0
	for i, x := range logOdds {
		s.Numbers, s.Text = append(s.Numbers, []float64{x}), append(s.Text, labels[i:i+1])
		logLoss += math.Log1p(math.Exp(map[string]float64{"a": x, "b": -x}[labels[i]])) / 6
	}
	got, err := learn.Evaluate(t.Context(), &echo{learn.Encoder{Label: "c2", Classes: []string{"a", "b"}, Numbers: []string{"c1"}}}, dataOf(t, testkit.Session(t), s))
	testkit.Check(t, err)
	same(t, "the log loss", got.LogLoss, logLoss)
	same(t, "the average precision", got.AveragePrecision, (1+2./3+3./4)/3)
	s.Text[0][0] = "b"
	got, err = learn.Evaluate(t.Context(), &echo{learn.Encoder{Label: "c2", Classes: []string{"a", "b"}, Numbers: []string{"c1"}}}, dataOf(t, testkit.Session(t), s))
	testkit.Check(t, err)
	same(t, "the classes", got.ByClass, []learn.ClassScores{
		{Class: "a", Rows: 2, Precision: 1. / 3, Recall: 0.5, F1: 0.4}, {Class: "b", Rows: 4, Precision: 2. / 3, Recall: 0.5, F1: 4. / 7},
	})
}

func TestTheTableOfFoldsGivesTheScores(t *testing.T) {
	const rows, folds = 60_000, 7
	s := visits(rows, 10, 3)
	type answer struct {
		Scores      *learn.Scores
		Predictions []float64
		Folds       []int64
	}
	got := mrtest.Same(t, func(session *mr.Session) (a answer, err error) {
		examples := learn.Examples{Label: "y", Data: dataOf(t, session, s)}
		outcome, err := learn.Train(t.Context(), examples, learn.Method[*regress.Linear]{
			Fit: func(e learn.Examples, _ float64) (*regress.Linear, error) {
				return regress.LeastSquares(t.Context(), e, regress.LinearOptions{})
			},
		}, learn.Plan{Folds: folds, KeepPredictions: true})
		testkit.Check(t, err)
		defer outcome.Release()
		result, err := outcome.Table(t.Context(), examples.Data)
		testkit.Check(t, err)
		batches, err := result.Batches.Collect(t.Context())
		for _, b := range batches {
			a.Predictions, a.Folds = append(a.Predictions, b.Columns[0].Floats...), append(a.Folds, b.Columns[1].Ints...)
		}
		a.Scores = outcome.Test
		return a, err
	})
	var all []float64
	byFold, maes := make([][]float64, folds), make([]float64, folds)
	for i, predicted := range got.Predictions {
		miss := math.Abs(predicted - s.Numbers[i][2])
		all, byFold[got.Folds[i]-1] = append(all, miss), append(byFold[got.Folds[i]-1], miss)
	}
	for k, misses := range byFold {
		maes[k] = stat.Mean(misses, nil)
		same(t, "the MAE of fold "+strconv.Itoa(k+1), got.Scores.Folds[k].MAE, maes[k])
	}
	same(t, "the MAE", got.Scores.MAE, stat.Mean(all, nil))
	same(t, "its deviation", got.Scores.Deviation()[learn.MAE], stat.PopStdDev(maes, nil))
}

func TestCandidatesAreChosenWithoutTheTestedRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	s := table.Slices{NumberNames: []string{"row", "y"}}
	for i := range 100 {
		s.Numbers = append(s.Numbers, []float64{float64(i), float64(i*i) + 100*random.NormFloat64()})
	}
	examples := learn.Examples{Label: "y", Data: dataOf(t, testkit.Session(t), s)}
	_, held, err := learn.Holdout(t.Context(), examples, 0.2, 5)
	testkit.Check(t, err)
	heldRows := firstColumn(t, held)
	outcome, err := learn.Train(t.Context(), examples, learn.Method[*regress.Linear]{
		Values: []float64{1, 2, 25},
		Fit: func(e learn.Examples, degree float64) (*regress.Linear, error) {
			if slices.ContainsFunc(firstColumn(t, e), func(row int) bool { return slices.Contains(heldRows, row) }) {
				t.Error("a fit has seen a held-out row")
			}
			return regress.LeastSquares(t.Context(), e, regress.LinearOptions{Degree: int(degree)})
		},
	}, learn.Plan{Holdout: 0.2, Seed: 5})
	testkit.Check(t, err)
	same(t, "the best candidate, its rows and the model's terms",
		[]int{outcome.Choice.Best, int(outcome.Choice.Candidates[1].Scores.Rows), len(outcome.Model.Terms)}, []int{1, 80, 3})
}
