package recommend

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

const testUsers, testItems = 23, 17

// randomRows returns rows with repeats, in which every id occurs, and the values of each pair.
func randomRows() (rows table.Slices, cells [testUsers][testItems][]float64) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 150 {
		user, item, value := i%testUsers, random.IntN(testItems), float64(1+random.IntN(5))
		if i < testItems {
			item = i
		}
		rows.Text = append(rows.Text, []string{strconv.Itoa(user), strconv.Itoa(item)})
		rows.Numbers = append(rows.Numbers, []float64{value})
		cells[user][item] = append(cells[user][item], value)
	}
	return rows, cells
}

func fit(t *testing.T, session *mr.Session, rows table.Slices, options Options) *Result {
	data, err := table.FromSlices(session, rows)
	testkit.Check(t, err)
	found, err := Fit(t.Context(), data, options)
	testkit.Check(t, err)
	return found
}

// byLeastSquares solves one line's problem by QR, with a row for each term of the loss.
func byLeastSquares(t *testing.T, s Settings, side int, fixed []float64, cell func(other int) []float64) []float64 {
	n, others := s.used(), len(fixed)/s.width()
	a, b := mat.NewDense(others+n, n, nil), mat.NewVecDense(others+n, nil)
	for other := range others {
		y := slices.Clone(fixed[other*s.width():][:n])
		var sum float64
		for _, value := range cell(other) {
			sum += value
		}
		weight, target := 1.0, 0.0
		switch {
		case s.Ratings && sum == 0:
			continue
		case s.Ratings:
			target = (sum/float64(len(cell(other)))-s.Mean)/s.Deviation - y[1-side]
			y[1-side] = 0
		case sum > 0:
			weight, target = 1+s.Confidence*math.Log2(1+sum/s.Mean), 1
		}
		for k := range y {
			a.Set(other, k, math.Sqrt(weight)*y[k])
		}
		b.SetVec(other, math.Sqrt(weight)*target)
	}
	for k := range n {
		a.Set(others+k, k, math.Sqrt(s.L2))
	}
	if s.Ratings {
		a.Set(others+side, side, math.Sqrt(biasL2))
		b.SetVec(others+1-side, math.Sqrt(s.L2)) // This holds the constant at 1.
	}
	var x mat.VecDense
	testkit.Check(t, x.SolveVec(a, b))
	return x.RawVector().Data
}

func TestAHalfStepSolvesItsLeastSquares(t *testing.T) {
	threshold.Shrink(t)
	rows, cells := randomRows()
	for _, ratings := range []bool{false, true} {
		found := fit(t, testkit.Session(t), rows, Options{Ratings: ratings, Factors: 5, L2: new(0.7), Confidence: 3})
		s := found.Model.Settings
		f, _, err := alternate(t.Context(), found.learnt, s, found.sizes(), 1, 1)
		testkit.Check(t, err)
		for side, size := range found.sizes() {
			_, err := f.update(t.Context(), found.learnt, s, side, s.exactSteps())
			testkit.Check(t, err)
			for line := range size {
				want := byLeastSquares(t, s, side, f[1-side], func(other int) []float64 {
					if side == userSide {
						return cells[line][other]
					}
					return cells[other][line]
				})
				got := f[side][line*s.width():][:s.used()]
				if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
					t.Fatalf("ratings %v, side %d, line %d: got %v, want %v", ratings, side, line, got, want)
				}
			}
		}
	}
}

func TestListsAreTheBestNewItems(t *testing.T) {
	threshold.Shrink(t)
	rows, cells := randomRows()
	found := fit(t, testkit.Session(t), rows, Options{Factors: 5, L2: new(0.7), Count: 4, PopularityWeight: new(0.5)})
	result, err := found.Table(t.Context())
	testkit.Check(t, err)
	got, err := result.First(t.Context(), 1000)
	testkit.Check(t, err)
	if got.Len != 4*testUsers {
		t.Fatalf("got %d rows", got.Len)
	}
	m := found.Model
	for user := range testUsers {
		x := byLeastSquares(t, m.Settings, userSide, m.ItemVectors, func(item int) []float64 { return cells[user][item] })
		scores := make([]float64, testItems)
		for item := range scores {
			scores[item] = mat.Dot(mat.NewVecDense(5, x), mat.NewVecDense(5, m.Settings.view(m.ItemVectors).Row(item)[:5]))
			for _, other := range cells {
				if other[item] != nil {
					scores[item] += 0.5 / testUsers
				}
			}
			if cells[user][item] != nil {
				scores[item] = math.Inf(-1)
			}
		}
		for row := 4 * user; row < 4*user+4; row++ {
			best := slices.Index(scores, slices.Max(scores))
			if got.Columns[2].Text[row] != strconv.Itoa(best) || math.Abs(got.Columns[3].Floats[row]-scores[best]) > 1e-6 {
				t.Fatalf("row %d has item %s, want %d with %g", row, got.Columns[2].Text[row], best, scores[best])
			}
			scores[best] = math.Inf(-1)
		}
	}
}

func TestTheAnswerIsTheSameOnAnyEngine(t *testing.T) {
	threshold.Shrink(t)
	rows, _ := randomRows()
	mrtest.Same(t, func(session *mr.Session) (string, error) {
		found := fit(t, session, rows, Options{Ratings: true, Factors: 3, L2: new(1.0), Iterations: 2, Holdout: 0.2})
		result, err := found.SimilarTable(t.Context())
		testkit.Check(t, err)
		var text strings.Builder
		_, err = table.Write(t.Context(), &text, result, table.CSV)
		return fmt.Sprint(*found.RatingScores, text.String()), err
	})
}

func TestMovieLens(t *testing.T) {
	session := testkit.Session(t)
	read := func(part string, numbers ...int) *table.Data {
		in, err := table.Open(t.Context(), session, []string{testkit.Shared(t, "items/movielens."+part+".csv")}, table.Options{})
		testkit.Check(t, err)
		data, err := in.Read(t.Context(), table.Request{Text: []int{0, 1}, Numbers: numbers})
		testkit.Check(t, err)
		return &data
	}
	found, err := Fit(t.Context(), *read("train"), Options{Test: read("test"), Seed: 1})
	testkit.Check(t, err)
	if s := found.RankingScores; s.NDCG < 0.335 || math.Abs(s.BaselineNDCG-0.175) > 0.0005 {
		t.Errorf("got %+v", s)
	}
	found, err = Fit(t.Context(), *read("train", 2), Options{Ratings: true, Test: read("test", 2), Seed: 1})
	testkit.Check(t, err)
	if s := found.RatingScores; s.RMSE > s.BaselineRMSE-0.01 || s.BaselineRMSE > 0.89 {
		t.Errorf("got %+v", s)
	}
}
