package describe_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/quarry/quarry/describe"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

func ofText(session *mr.Session, text string, splitBytes int64) ([]describe.Column, error) {
	in, err := table.Open(context.Background(), session, []string{"-"}, table.Options{Stdin: strings.NewReader(text), SplitBytes: splitBytes})
	if err != nil {
		return nil, err
	}
	all, err := in.Find("1-")
	if err != nil {
		return nil, err
	}
	return describe.Input(context.Background(), in, all)
}

func TestAgainstPlainCountingAtAnyOffset(t *testing.T) {
	session := testkit.Session(t)
	rapid.Check(t, func(t *rapid.T) {
		cells := append(rapid.SliceOfN(rapid.IntRange(-1, 9), 0, 60).Draw(t, "cells"), 3, 4)
		// Small whole numbers are tallied by block, and at 250 some blocks have larger ones.
		offset := rapid.SampledFrom([]int{0, 250, 1e12}).Draw(t, "offset")
		text, counts := "id,x\n", map[int]int{}
		var small []float64
		for i, cell := range cells {
			if cell < 0 {
				text += fmt.Sprint(i, ",NA\n")
				continue
			}
			text += fmt.Sprint(i, ",", offset+cell, "\n")
			small = append(small, float64(cell))
			counts[cell]++
		}
		columns, err := ofText(session, text, rapid.Int64Range(1, 200).Draw(t, "split"))
		if err != nil {
			t.Fatal(err)
		}
		commonest := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b int) int { return counts[a] - counts[b] })
		mean, deviation := stat.MeanStdDev(small, nil)
		got, origin := columns[1], float64(offset)
		want := describe.Column{
			Name: "x", Numeric: true, Count: int64(len(small)), Missing: int64(len(cells) - len(small)), Distinct: int64(len(counts)),
			Commonest: strconv.Itoa(offset + commonest), Min: origin + slices.Min(small), Max: origin + slices.Max(small), Mean: got.Mean, Deviation: got.Deviation,
		}
		want.Verdict, want.Q1, want.Median, want.Q3 = got.Verdict, origin+quantile(small, 0.25), origin+quantile(small, 0.5), origin+quantile(small, 0.75)
		if !reflect.DeepEqual(got, want) || math.Abs(got.Mean-origin-mean) > 2e-4 || math.Abs(got.Deviation-deviation) > 1e-12 {
			t.Fatalf("got %+v, want %+v with mean %v and deviation %v", got, want, mean, deviation)
		}
	})
}

func TestAWideTableIsDescribedAsItsColumnsAreAlone(t *testing.T) {
	const width, rows = 70, 5000
	session, random := testkit.Session(t), rand.New(rand.NewPCG(1, 1))
	columns := make([][]string, width)
	for j := range columns {
		columns[j] = []string{fmt.Sprint("c", j)}
		for range rows {
			kinds := []string{strconv.Itoa(random.IntN(9)), fmt.Sprint(random.IntN(900), ".5"), fmt.Sprint("w", random.IntN(50))}
			columns[j] = append(columns[j], kinds[j%len(kinds)])
		}
	}
	csv := func(columns [][]string) string {
		var text strings.Builder
		for i := range rows + 1 {
			var cells []string
			for _, column := range columns {
				cells = append(cells, column[i])
			}
			fmt.Fprintln(&text, strings.Join(cells, ","))
		}
		return text.String()
	}
	wide, err := ofText(session, csv(columns), 1<<20)
	testkit.Check(t, err)
	for j := width - 6; j < width; j++ {
		alone, err := ofText(session, csv([][]string{columns[j], columns[0]}), 1<<20)
		testkit.Check(t, err)
		got, want := wide[j], alone[0]
		if got.Count != rows || got.Distinct != want.Distinct || got.Commonest != want.Commonest ||
			want.Numeric && (got.Median != want.Median || math.Abs(got.Mean-want.Mean) > 1e-9) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestIDsAndLongTextStayApart(t *testing.T) {
	long := strings.Repeat("é", 500)
	text := "code,id,zero,text\n007,9007199254740993,0," + long + "a\n7,9007199254740992,-0," + long + "b\n007,9007199254740993,0.0," + long + "b\n"
	columns, err := ofText(testkit.Session(t), text, 0)
	testkit.Check(t, err)
	var got []string
	for _, c := range columns {
		got = append(got, fmt.Sprint(c.Distinct, " ", c.Commonest))
	}
	if want := []string{"2 007", "2 9007199254740993", "1 0", "2 " + long[:200] + "…"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSparseColumnsCountTheirZeros(t *testing.T) {
	columns, err := ofText(testkit.Session(t), "1 1:4 2:-1\n0 2:-1\n1 1:2 2:-4\n0 2:-2\n", 0)
	testkit.Check(t, err)
	var got []string
	for _, c := range columns[1:] {
		got = append(got, fmt.Sprintln(c.Name, c.Count, c.Distinct, c.Min, c.Mean, c.Max, c.Commonest))
	}
	if want := []string{"1 4 3 0 1.5 4 0\n", "2 4 3 -4 -2 -1 -1\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheCommonestNumberIsSpeltAsTheOthersAre(t *testing.T) {
	columns, err := ofText(testkit.Session(t), "x\n2e-5\n2e-5\n1\n", 0)
	testkit.Check(t, err)
	if columns[0].Commonest != "0.00002" {
		t.Errorf("got %q", columns[0].Commonest)
	}
}

// manyValues has a column of 1,485,001 values with one frequent among them, one of 100,000, and one that never repeats.
var manyValues = mr.DefineSource("test.many", func(mr.None) mr.Flow[table.Block] {
	const partitions, rows = 6, 250_000
	return mr.Generate(partitions, func(t *mr.Task, out *mr.Out[table.Block]) error {
		for start := t.Partition() * rows; start < (t.Partition()+1)*rows; start += 1000 {
			b := table.Block{Len: 1000}
			for i := start; i < start+b.Len; i++ {
				b.Numbers = append(b.Numbers, float64(i*min(i%100, 1)), float64(i%100_000), float64(i)/3)
			}
			out.Emit(b)
		}
		return nil
	})
})

func TestOnlyTheLargestColumnsAreEstimated(t *testing.T) {
	c := mrtest.Same(t, func(session *mr.Session) ([]describe.Column, error) {
		return describe.Data(t.Context(), table.Data{Blocks: manyValues.Apply(session, mr.None{}), Numbers: []string{"a", "b", "c"}, Width: 3})
	})
	near := func(got int64, want float64) bool { return math.Abs(float64(got)/want-1) < 0.025 }
	if !c[0].Estimated || !near(c[0].Distinct, 1_485_001) || c[0].Commonest != "0" ||
		c[1].Estimated || c[1].Distinct != 100_000 || !c[2].Estimated || !near(c[2].Distinct, 1_500_000) || c[2].Commonest != "" {
		t.Errorf("%+v", c)
	}
}

// The last column alone is over the tiny budget. The one before needs more than an equal share of it, which the small ones leave.
func TestSmallColumnsLeaveTheirShareToLargerOnes(t *testing.T) {
	threshold.Shrink(t)
	const rows, medium, small = 120_000, 8000, 10
	var text strings.Builder
	text.WriteString("a,b,c,d,e,f,g,h,medium,large\n")
	for i := range rows {
		fmt.Fprint(&text, strings.Repeat(fmt.Sprint(i%small, ","), 8), min(i%(medium+50), medium-1), ",v", i*min(i%50, 1), "\n")
	}
	c, err := ofText(testkit.Session(t), text.String(), 1<<18)
	testkit.Check(t, err)
	if c[0].Estimated || c[0].Distinct != small || c[8].Estimated || c[8].Distinct != medium || c[8].Commonest != strconv.Itoa(medium-1) {
		t.Errorf("the exact columns are %+v and %+v", c[0], c[8])
	}
	if !c[9].Estimated || math.Abs(float64(c[9].Distinct)/(rows*49/50)-1) > 0.025 || c[9].Commonest != "v0" {
		t.Errorf("the estimated column is %+v", c[9])
	}
}

func ExampleData() {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	data, err := table.FromSlices(session, table.Slices{Numbers: [][]float64{{1}, {1}, {4}}, NumberNames: []string{"weight"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	columns, err := describe.Data(context.Background(), data)
	for _, c := range columns {
		fmt.Printf("%s: mean %g, %d distinct, mostly %s\n", c.Name, c.Mean, c.Distinct, c.Commonest)
	}
	fmt.Println(err)
	// Output:
	// weight: mean 2, 2 distinct, mostly 1
	// <nil>
}

func quantile(values []float64, p float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	position := p * float64(len(sorted)-1)
	below, above := sorted[int(position)], sorted[int(math.Ceil(position))]
	return below + (position-math.Floor(position))*(above-below)
}

func TestSampledQuartilesAreCloseInRank(t *testing.T) {
	threshold.Shrink(t)
	const rows = 100_000
	var text strings.Builder
	text.WriteString("rising,scattered\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,%d\n", i-rows/2, i*7919%rows-rows/2)
	}
	columns, err := ofText(testkit.Session(t), text.String(), 100_000)
	testkit.Check(t, err)
	for _, c := range columns {
		// Four standard errors of a median's rank.
		tolerance := 2 * rows / math.Sqrt(float64(c.Sampled))
		if c.Sampled < 256 || c.Sampled > 1024 || math.Abs(c.Q1+rows/4) > tolerance || math.Abs(c.Median) > tolerance || math.Abs(c.Q3-rows/4) > tolerance {
			t.Errorf("%s has quartiles %v, %v and %v from %d values", c.Name, c.Q1, c.Median, c.Q3, c.Sampled)
		}
	}
}
