package oracle

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

type suggestion struct {
	cell  []string
	score float64
	sets  [][]string
}

func keyOf(cell []string) string { return strings.Join(cell, " ") }

func with(cell []string, axis int, member string) []string {
	cell = slices.Clone(cell)
	cell[axis] = member
	return cell
}

func column(tuples [][]string, axis int) (members []string) {
	for _, tuple := range tuples {
		members = append(members, tuple[axis])
	}
	slices.Sort(members)
	return slices.Compact(members)
}

func setOf(tuples [][]string) map[string]bool {
	set := map[string]bool{}
	for _, tuple := range tuples {
		set[keyOf(tuple)] = true
	}
	return set
}

// suggestions scores every empty cell of every tricluster, by the rule in the manual.
func (r oracle) suggestions(kept []tricluster.Tricluster) map[string]suggestion {
	given, n, cells := setOf(r.tuples), float64(len(r.tuples)), 1.0
	for axis := range r.tuples[0] {
		cells *= float64(len(column(r.tuples, axis)))
	}
	var lines []map[string]bool
	var exclusion []float64
	for axis := range r.tuples[0] {
		lines = append(lines, map[string]bool{})
		for _, tuple := range r.tuples {
			lines[axis][keyOf(with(tuple, axis, ""))] = true
		}
		length := float64(len(column(r.tuples, axis)))
		exclusion = append(exclusion, (n-float64(len(lines[axis]))+1)/(n-cells/length*(1-math.Pow(1-n/cells, length))+1))
	}
	best := map[string]suggestion{}
	for _, c := range kept {
		thin := c.Density < 1.0/32
		for _, cell := range cellsOf(c.Sets) {
			score := c.Density
			for axis, set := range c.Sets {
				filled := 0
				for _, member := range set {
					if !thin && given[keyOf(with(cell, axis, member))] {
						filled++
					}
				}
				score *= float64(filled+1) / float64(len(set)+1)
			}
			for axis, factor := range exclusion {
				if !thin && factor < 0.5 && lines[axis][keyOf(with(cell, axis, ""))] {
					score *= factor
				}
			}
			if key := keyOf(cell); !given[key] && score > best[key].score {
				best[key] = suggestion{cell, score, c.Sets}
			}
		}
	}
	return best
}

func listSuggestions(t *testing.T, r *tricluster.Result, n int) (found []suggestion) {
	arity := len(r.Columns)
	for _, b := range must(must(r.Suggest(t.Context(), n)).Batches.Collect(t.Context())) {
		for i := range b.Len {
			s := suggestion{score: b.Columns[arity].Floats[i]}
			for axis := range arity {
				s.cell, s.sets = append(s.cell, b.Columns[axis].Text[i]), append(s.sets, b.Columns[arity+1+axis].List(i))
			}
			found = append(found, s)
		}
	}
	return found
}

// ranks ranks both ends of each held-out tuple by a score.
func (r oracle) ranks(heldOut [][]string, score func(cell []string, axis int) float64) (mrr, hits float64) {
	both := slices.Concat(r.tuples, heldOut)
	known := setOf(both)
	for _, axis := range []int{0, len(both[0]) - 1} {
		members := column(both, axis)
		for _, tuple := range heldOut {
			rank, own := 1.0, score(tuple, axis)
			for _, member := range members {
				if cell := with(tuple, axis, member); !known[keyOf(cell)] {
					rank += float64(1+cmp.Compare(score(cell, axis), own)) / 2
				}
			}
			mrr += 1 / rank
			if rank <= 10 {
				hits++
			}
		}
	}
	return mrr / float64(2*len(heldOut)), hits / float64(2*len(heldOut))
}

func (r oracle) popularity(cell []string, axis int) (n float64) {
	for _, tuple := range r.tuples {
		if last := len(cell) - 1; tuple[axis] == cell[axis] && slices.Equal(tuple[1:last], cell[1:last]) {
			n++
		}
	}
	return n
}

func TestSuggestionsAgainstBruteForce(t *testing.T) { atBothSizes(t, testSuggestionsAgainstBruteForce) }

func testSuggestionsAgainstBruteForce(t *testing.T) {
	ctx, session := t.Context(), testkit.Session(t)
	for seed := range uint64(45) {
		random, arity := rand.New(rand.NewPCG(seed, 5)), 2+int(seed%3)
		all := randomInput(random, arity, 20+random.IntN(100)).tuples
		switch seed % 15 {
		case 1: // A thin box.
			all = append(all, cross(3, 12)...)
		case 4: // An exclusive column.
			all = nil
			for i := range 90 {
				all = append(all, []string{fmt.Sprint(i / 9), fmt.Sprint(random.IntN(3)), fmt.Sprint(i % 9)})
			}
			random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		}
		distinct := oracle{all, make([]int, len(all))}.distinct()
		cut := len(distinct.tuples) / 5
		input, heldOut := oracle{distinct.tuples[cut:], distinct.tenths[cut:]}, distinct.tuples[:cut]
		options := randomOptions(random, arity)
		options.SkipDensity = false
		if seed%15 == 1 {
			options = tricluster.Options{}
		}
		if seed%4 == 3 {
			options.Containing = []tricluster.Member{{Value: input.tuples[0][0]}}
		}
		scores := input.suggestions(input.triclusters(options, math.MaxInt))
		want := slices.SortedFunc(maps.Values(scores), func(a, b suggestion) int {
			return cmp.Or(cmp.Compare(b.score, a.score), compareTuples(a.cell, b.cell))
		})
		for _, m := range options.Containing {
			want = slices.DeleteFunc(want, func(s suggestion) bool { return !slices.Contains(s.cell, m.Value) })
		}
		r := must(tricluster.Find(ctx, dataOf(session, input.tuples), options))
		for _, n := range []int{1 + random.IntN(9), len(want)/2 + 1, math.MaxInt} {
			got := listSuggestions(t, r, n)
			if !slices.EqualFunc(got, want[:min(n, len(want))], func(a, b suggestion) bool {
				return fmt.Sprint(a.cell, a.sets) == fmt.Sprint(b.cell, b.sets) && math.Abs(a.score/b.score-1) < 1e-9
			}) {
				t.Fatalf("seed %d, the first %d:\n got %v\nwant %v", seed, n, got, want[:min(n, len(want))])
			}
		}
		if cut == 0 {
			continue
		}
		got := must(r.Test(ctx, dataOf(session, slices.Concat(heldOut, heldOut[:1], input.tuples[:1]))))
		mrr, hits := input.ranks(heldOut, func(cell []string, _ int) float64 { return scores[keyOf(cell)].score })
		baseline, _ := input.ranks(heldOut, input.popularity)
		if got.Tuples != int64(cut) || got.Known != 1 || math.Abs(got.MRR-mrr)+math.Abs(got.HitsAt10-hits)+math.Abs(got.BaselineMRR-baseline) > 1e-12 {
			t.Fatalf("seed %d: got %+v, want %d tuples, %v, %v and %v", seed, got, cut, mrr, hits, baseline)
		}
		r.Release()
	}
}

// The only box with an empty cell has 10¹² cells.
func TestAHugeBoxIsNotWalked(t *testing.T) {
	r := must(tricluster.Find(t.Context(), dataOf(testkit.Session(t), cross(3, 10_000)), tricluster.Options{}))
	if got := listSuggestions(t, r, 2); len(got) != 2 || keyOf(got[0].cell) != "0 1 1" || keyOf(got[1].cell) != "0 1 2" {
		t.Errorf("got %d suggestions, or the wrong ones", len(got))
	}
}

// The baselines are those of an independent implementation in Python.
func TestSuggestionsOnPublicData(t *testing.T) {
	for name, want := range map[string]tricluster.Scores{"umls": {MRR: 0.85, BaselineMRR: 0.668}, "kinships": {MRR: 0.83, BaselineMRR: 0.111}} {
		session := testkit.Session(t)
		open := func(part string) table.Data { return openShared(t, session, name+"."+part+".tsv", false) }
		got := must(must(tricluster.Find(t.Context(), open("train"), tricluster.Options{})).Test(t.Context(), open("test")))
		if got.MRR < want.MRR || math.Abs(got.BaselineMRR-want.BaselineMRR) > 0.0005 {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
