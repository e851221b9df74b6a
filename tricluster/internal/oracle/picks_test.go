package oracle

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

// greedy moves the first n picks to the front of a listing, and returns how many there are.
func (r oracle) greedy(kept []tricluster.Tricluster, n int) (_ []tricluster.Tricluster, picked int) {
	uncovered, rest := slices.Clone(r.tuples), slices.Clone(kept)
	var picks []tricluster.Tricluster
	for len(picks) < n {
		best, bestGain := -1, new(big.Rat)
		for i, c := range rest {
			added := int64(len(tuplesInside(c, uncovered)))
			if gain := new(big.Rat).SetFrac(big.NewInt(added*c.Covered), c.Volume()); gain.Cmp(bestGain) > 0 {
				best, bestGain = i, gain
			}
		}
		if best < 0 {
			break
		}
		picks = append(picks, rest[best])
		uncovered = slices.DeleteFunc(uncovered, func(tuple []string) bool { return inside(rest[best], tuple) })
		rest = slices.Delete(rest, best, best+1)
	}
	return append(picks, rest...), len(picks)
}

func tuplesInside(c tricluster.Tricluster, tuples [][]string) (found [][]string) {
	for _, tuple := range tuples {
		if inside(c, tuple) {
			found = append(found, tuple)
		}
	}
	return found
}

// Among so many picks, one box meets more of them than a word has bits.
func TestManyPicks(t *testing.T) {
	var input oracle
	for i := range 80 {
		input.tuples = append(input.tuples, []string{fmt.Sprint(i), "hub"}, []string{fmt.Sprint(i), "hub2"})
		for j := range 170 {
			input.tuples = append(input.tuples, []string{fmt.Sprint(i), fmt.Sprint(i, "-", j)})
		}
	}
	input.tuples = append(input.tuples, []string{"other", "hub"})
	r := must(tricluster.Find(t.Context(), dataOf(testkit.Session(t), input.tuples), tricluster.Options{Pick: 1000}))
	if last := must(r.List(t.Context(), 81))[80]; r.Picked != 81 || r.PickedCoverage != 1 || !slices.Equal(last.Sets[1], []string{"hub"}) {
		t.Errorf("%d picks cover %v, and the last has %v", r.Picked, r.PickedCoverage, last.Sets[1])
	}
}

// The shares are those of an independent greedy choice in Python, to three places.
func TestPicksCoverPublicData(t *testing.T) {
	for _, c := range []struct {
		file    string
		minSize int
		share   float64
	}{
		{"umls.tsv", 0, 0.732}, {"kinships.tsv", 0, 0.305}, {"movielens_tags.csv", 0, 0.186},
		{"imdb_top250.tsv", 2, 0.156}, {"lastfm_user_tag_artist.tsv", 2, 0.019},
	} {
		data := openShared(t, testkit.Session(t), c.file, false)
		r := must(tricluster.Find(t.Context(), data, tricluster.Options{Pick: tricluster.DefaultPick, MinDensity: big.NewRat(1, 2), MinSize: []int{c.minSize}}))
		if r.PickedCoverage < c.share-0.0005 {
			t.Errorf("%s: the picks cover %v, want %v", c.file, r.PickedCoverage, c.share)
		}
	}
}

// A planted box has a range of ids on each axis.
type planted [][2]int

func cube(from, to, arity int) planted { return slices.Repeat(planted{{from, to}}, arity) }

func (p planted) sets() (sets [][]string) {
	for _, ids := range p {
		var set []string
		for id := ids[0]; id < ids[1]; id++ {
			set = append(set, strconv.Itoa(id))
		}
		sets = append(sets, set)
	}
	return sets
}

func cellsOf(sets [][]string) [][]string {
	cells := [][]string{nil}
	for _, set := range sets {
		var longer [][]string
		for _, cell := range cells {
			for _, member := range set {
				longer = append(longer, append(slices.Clone(cell), member))
			}
		}
		cells = longer
	}
	return cells
}

func checkRecovered(t *testing.T, data table.Data, options tricluster.Options, boxes []planted) {
	t.Helper()
	options.Pick, options.Refine = len(boxes), true
	found := must(must(tricluster.Find(t.Context(), data, options)).List(t.Context(), -1))
	for _, p := range boxes {
		if !slices.ContainsFunc(found, func(c tricluster.Tricluster) bool { return reflect.DeepEqual(c.Sets, p.sets()) }) {
			t.Errorf("%v is not among %v", p, found)
		}
	}
}

func TestRefiningRecoversSharedCubes(t *testing.T) {
	for _, file := range []string{"planted_drop10.tsv", "planted_drop50.tsv"} {
		checkRecovered(t, openShared(t, testkit.Session(t), file, false), tricluster.Options{}, []planted{cube(0, 15, 3), cube(20, 32, 3), cube(40, 50, 3)})
	}
}

func TestRefiningRecoversBoxesThatOverlap(t *testing.T) {
	session := testkit.Session(t)
	for name, boxes := range map[string][]planted{
		"a third":      {cube(0, 15, 3), cube(10, 25, 3), cube(20, 32, 3)},
		"a half":       {cube(0, 14, 3), cube(7, 21, 3), cube(30, 40, 3)},
		"uneven":       {cube(0, 18, 3), cube(13, 23, 3)},
		"an axis":      {{{0, 12}, {0, 12}, {0, 15}}, {{0, 12}, {9, 21}, {11, 24}}},
		"four columns": {cube(0, 7, 4), cube(4, 10, 4)},
	} {
		for seed, dropped := range []float64{0, 0.1, 0.3, 0.5} {
			t.Run(fmt.Sprint(name, dropped), func(t *testing.T) {
				random, arity := rand.New(rand.NewPCG(uint64(seed), 2)), len(boxes[0])
				var tuples, cells [][]string
				for _, p := range boxes {
					cells = append(cells, cellsOf(p.sets())...)
				}
				slices.SortFunc(cells, slices.Compare)
				for _, cell := range slices.CompactFunc(cells, slices.Equal) {
					if random.Float64() >= dropped {
						tuples = append(tuples, cell)
					}
				}
				for range 600 {
					noise := make([]string, arity)
					for axis := range noise {
						noise[axis] = strconv.Itoa(random.IntN(50))
					}
					tuples = append(tuples, noise)
				}
				checkRecovered(t, dataOf(session, tuples), tricluster.Options{}, boxes)
			})
		}
	}
}

func TestRefiningKeepsLovedAndHatedApart(t *testing.T) {
	loved, hated := planted{{0, 8}, {0, 8}, {0, 8}}, planted{{8, 14}, {0, 8}, {0, 8}}
	random := rand.New(rand.NewPCG(1, 3))
	var given table.Slices
	for i, p := range []planted{loved, hated} {
		for _, cell := range cellsOf(p.sets()) {
			if random.IntN(5) > 0 {
				given.Text, given.Numbers = append(given.Text, cell), append(given.Numbers, []float64{float64(4 - 3*i + random.IntN(2))})
			}
		}
	}
	checkRecovered(t, must(table.FromSlices(testkit.Session(t), given)), tricluster.Options{Delta: 1}, []planted{loved, hated})
}

func TestRefinedRowsAreTrue(t *testing.T) { atBothSizes(t, testRefinedRowsAreTrue) }

func testRefinedRowsAreTrue(t *testing.T) {
	ctx, session := t.Context(), testkit.Session(t)
	for seed := range uint64(40) {
		random, arity := rand.New(rand.NewPCG(seed, 4)), 2+int(seed%3)
		input := randomInput(random, arity, 1+random.IntN(200)).distinct()
		options := randomOptions(random, arity)
		options.SkipDensity, options.Refine, options.Pick = false, true, 1+random.IntN(8)
		primes := input.triclusters(options, math.MaxInt)
		r := must(tricluster.Find(ctx, dataOf(session, input.tuples), options))
		found := must(r.List(ctx, -1))
		for i, c := range found {
			want := tricluster.Tricluster{Sets: c.Sets, Covered: int64(len(tuplesInside(c, input.tuples)))}
			want.Density, _ = new(big.Rat).SetFrac(big.NewInt(want.Covered), c.Volume()).Float64()
			same := func(other tricluster.Tricluster) bool { return reflect.DeepEqual(other.Sets, c.Sets) }
			if j := slices.IndexFunc(primes, same); j >= 0 {
				want = primes[j]
			}
			if !reflect.DeepEqual(c, want) || !passes(c, options) || slices.ContainsFunc(found[:i], same) {
				t.Fatalf("seed %d, %+v: row %d is %v, want %v, new and within the filters", seed, options, i, c, want)
			}
		}
		coverage := input.coverage(found)
		if len(found) > options.Pick || len(found) < min(1, len(primes)) || r.PickedCoverage != coverage || must(r.Coverage(ctx)) != coverage ||
			must(r.Diversity(ctx, 1)).Value != diversityOf(found) {
			t.Fatalf("seed %d: %d rows cover %v, want %v", seed, len(found), r.PickedCoverage, coverage)
		}
		r.Release()
	}
}

func TestWindowsOfQuadraticSizeAreRefused(t *testing.T) {
	var given table.Slices
	for i := range 12_000 {
		given.Text, given.Numbers = append(given.Text, []string{"u", "t", strconv.Itoa(i)}), append(given.Numbers, []float64{float64(i)})
	}
	data := must(table.FromSlices(testkit.Session(t), given))
	if _, err := tricluster.Find(t.Context(), data, tricluster.Options{Delta: 3000}); err == nil || !strings.Contains(err.Error(), "12000 rows that differ only in c4") {
		t.Errorf("wide windows: %v", err)
	}
	for delta, want := range map[float64]int64{2: 12_000, 12_000: 1} {
		if got := must(tricluster.Find(t.Context(), data, tricluster.Options{Delta: delta})).Count; got != want {
			t.Errorf("delta %v gives %d triclusters, want %d", delta, got, want)
		}
	}
}

// Dense data is counted in a grid, whose lines here take one word or several, along any axis.
func TestPicksInDenseData(t *testing.T) { atBothSizes(t, testPicksInDenseData) }

func testPicksInDenseData(t *testing.T) {
	session := testkit.Session(t)
	for seed, sizes := range [][]int{{7, 8, 6}, {100, 2, 3}, {2, 70, 3}, {3, 2, 130}, {90, 6}, {5, 90}, {4, 3, 5, 4}, {3, 3, 2, 4, 3}} {
		random := rand.New(rand.NewPCG(uint64(seed), 5))
		var whole planted
		for _, size := range sizes {
			whole = append(whole, [2]int{0, size})
		}
		input := oracle{tuples: slices.DeleteFunc(cellsOf(whole.sets()), func([]string) bool { return random.IntN(2) == 0 })}
		for _, cell := range cellsOf(cube(200, 202+6/len(sizes), len(sizes)).sets()) { // a second part, outside the first's grid
			if random.IntN(3) > 0 {
				input.tuples = append(input.tuples, cell)
			}
		}
		data := dataOf(session, input.tuples)
		want, _ := input.greedy(must(must(tricluster.Find(t.Context(), data, tricluster.Options{})).List(t.Context(), -1)), 8)
		got := must(must(tricluster.Find(t.Context(), data, tricluster.Options{Pick: 8})).List(t.Context(), -1))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("sizes %v: the picks are not the greedy ones", sizes)
		}
	}
}
