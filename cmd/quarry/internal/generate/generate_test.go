package generate

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/table"
)

// tablesOf returns each kind of data, with seed 1, as TSV.
func tablesOf(t *testing.T, rows int) map[string]string {
	session := testkit.Session(t)
	sample := Sample{Rows: rows, Seed: 1}
	points, err := Points{Sample: sample, Dimensions: 2, Clusters: 2, Spread: 10}.Table(session)
	testkit.Check(t, err)
	text, err := Text{Sample: sample, Words: 4, Vocabulary: 10_000, Skew: 1}.Table(session)
	testkit.Check(t, err)
	tables := map[string]string{}
	for kind, result := range map[string]table.Result{
		"triples": Triples{Sample: sample, Sizes: [3]int{100, 100, 100}, Skew: 1.5}.Table(session),
		"graph":   Graph{Sample: sample, Nodes: 1000, Skew: 1}.Table(session),
		"points":  points,
		"text":    text,
	} {
		var tsv strings.Builder
		_, err := table.Write(t.Context(), &tsv, result, table.TSV)
		testkit.Check(t, err)
		tables[kind] = tsv.String()
	}
	return tables
}

func TestASeedGivesTheReleasedRows(t *testing.T) {
	got := tablesOf(t, 2)
	for kind, want := range map[string]string{
		"triples": "object\tattribute\tcondition\ng1\tm1\tb2\ng1\tm6\tb63\n",
		"graph":   "source\ttarget\n395\t2\n83\t0\n",
		"points":  "x1\tx2\n-20.386027\t15.410129\n-19.376505\t13.740515\n",
		"text":    "text\nto so ka di\nzita ne rata puka\n",
	} {
		if got[kind] != want {
			t.Errorf("%s: got %q, want %q", kind, got[kind], want)
		}
	}
}

func TestRowsDoNotDependOnThePartitions(t *testing.T) {
	// Under tiny thresholds, 50 rows fill a few partitions and 1,001 reach the most that there can be.
	want := map[int]map[string]string{}
	for _, rows := range []int{0, 50, 1001} {
		want[rows] = tablesOf(t, rows)
	}
	threshold.Shrink(t)
	for rows := range want {
		for kind, got := range tablesOf(t, rows) {
			if got != want[rows][kind] || strings.Count(got, "\n") != rows+1 {
				t.Errorf("%d rows of %s differ in several partitions", rows, kind)
			}
		}
	}
}

func TestZipfFollowsItsDensity(t *testing.T) {
	const n, draws = 5, 100_000
	for _, skew := range []float64{0, 0.5, 1, 2} {
		// Integrate x^−skew over each rank's interval by the midpoint rule.
		var mass [n]float64
		var total float64
		for x := 1.0005; x < n+1; x += 0.001 {
			mass[int(x)-1] += math.Pow(x, -skew)
			total += math.Pow(x, -skew)
		}
		var counts [n]float64
		random := rand.New(rand.NewPCG(1, 2))
		for range draws {
			counts[zipf(random, n, skew)]++
		}
		for rank := range n {
			got, want := counts[rank]/draws, mass[rank]/total
			if math.Abs(got-want) > 0.006 {
				t.Errorf("skew %g: rank %d has a share of %.4f, want %.4f", skew, rank, got, want)
			}
		}
	}
}
