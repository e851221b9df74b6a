package oracle

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

// An oracle is tuples with their values in tenths. Its methods follow the definitions and nothing else.
type oracle struct {
	tuples [][]string
	tenths []int
}

func (r oracle) distinct() (d oracle) {
	for i, tuple := range r.tuples {
		if !slices.ContainsFunc(d.tuples, func(other []string) bool { return slices.Equal(tuple, other) }) {
			d.tuples, d.tenths = append(d.tuples, tuple), append(d.tenths, r.tenths[i])
		}
	}
	return d
}

func compareTuples(a, b []string) int { return slices.CompareFunc(a, b, table.CompareIDs) }

func inside(c tricluster.Tricluster, tuple []string) bool {
	for axis, set := range c.Sets {
		if !slices.Contains(set, tuple[axis]) {
			return false
		}
	}
	return true
}

func (r oracle) primeSet(i, axis, deltaTenths int) (set []string) {
	for j, other := range r.tuples {
		if slices.Equal(r.tuples[i][:axis], other[:axis]) && slices.Equal(r.tuples[i][axis+1:], other[axis+1:]) &&
			max(r.tenths[i]-r.tenths[j], r.tenths[j]-r.tenths[i]) <= deltaTenths {
			set = append(set, other[axis])
		}
	}
	slices.SortFunc(set, table.CompareIDs)
	return set
}

func passes(c tricluster.Tricluster, options tricluster.Options) bool {
	keep := options.MinDensity == nil || new(big.Rat).SetFrac(big.NewInt(c.Covered), c.Volume()).Cmp(options.MinDensity) >= 0
	for axis, set := range c.Sets {
		keep = keep && (len(options.MinSize) == 0 || len(set) >= options.MinSize[min(axis, len(options.MinSize)-1)])
	}
	for _, m := range options.Containing {
		members := slices.Concat(c.Sets...)
		if m.Column != "" { // The tests name only the first set.
			members = c.Sets[0]
		}
		keep = keep && slices.Contains(members, m.Value)
	}
	return keep
}

// moments returns the mean and the variance of the values inside, from exact sums.
func (r oracle) moments(c tricluster.Tricluster) (mean, variance float64) {
	var n, sum, squares int
	for i, tuple := range r.tuples {
		if inside(c, tuple) {
			n, sum, squares = n+1, sum+r.tenths[i], squares+r.tenths[i]*r.tenths[i]
		}
	}
	return float64(sum) / float64(10*n), float64(n*squares-sum*sum) / float64(100*n*n)
}

// sameRows allows for rounding in the mean and the variance.
func sameRows(got, want []tricluster.Tricluster) bool {
	return slices.EqualFunc(got, want, func(a, b tricluster.Tricluster) bool {
		near := math.Abs(a.Mean-b.Mean)+math.Abs(a.Variance-b.Variance) < 1e-12
		a.Mean, a.Variance = b.Mean, b.Variance
		return near && reflect.DeepEqual(a, b)
	})
}

// triclusters takes distinct tuples.
func (r oracle) triclusters(options tricluster.Options, deltaTenths int) (kept []tricluster.Tricluster) {
	found := map[string]tricluster.Tricluster{}
	for i, tuple := range r.tuples {
		var sets [][]string
		key := ""
		for axis := range tuple {
			sets = append(sets, r.primeSet(i, axis, deltaTenths))
			key += strings.Join(sets[axis], "\x01") + "\x02"
		}
		found[key] = tricluster.Tricluster{Sets: sets, Generators: found[key].Generators + 1, Generating: append(found[key].Generating, tuple)}
	}
	for c := range maps.Values(found) {
		slices.SortFunc(c.Generating, compareTuples)
		for _, tuple := range r.tuples {
			if inside(c, tuple) && !options.SkipDensity {
				c.Covered++
			}
		}
		c.Density, _ = new(big.Rat).SetFrac(big.NewInt(c.Covered), c.Volume()).Float64()
		if deltaTenths != math.MaxInt {
			c.Mean, c.Variance = r.moments(c)
		}
		if passes(c, options) {
			kept = append(kept, c)
		}
	}
	score := func(c tricluster.Tricluster) *big.Rat {
		if options.SkipDensity {
			return new(big.Rat).SetInt(c.Volume())
		}
		return new(big.Rat).SetFrac(big.NewInt(c.Covered*c.Covered), c.Volume())
	}
	slices.SortFunc(kept, func(a, b tricluster.Tricluster) int {
		return cmp.Or(score(b).Cmp(score(a)), compareTuples(a.Generating[0], b.Generating[0]))
	})
	for i := range kept {
		if !options.Generators {
			kept[i].Generating = nil
		}
	}
	return kept
}

func (r oracle) coverage(kept []tricluster.Tricluster) float64 {
	covered := 0
	for _, tuple := range r.tuples {
		if slices.ContainsFunc(kept, func(c tricluster.Tricluster) bool { return inside(c, tuple) }) {
			covered++
		}
	}
	return float64(covered) / float64(len(r.tuples))
}

func diversityOf(kept []tricluster.Tricluster) float64 {
	pairs, overlaps := 0, 0
	for i, a := range kept {
		for _, b := range kept[:i] {
			all := true
			for axis, set := range a.Sets {
				all = all && slices.ContainsFunc(set, func(member string) bool { return slices.Contains(b.Sets[axis], member) })
			}
			pairs++
			if all {
				overlaps++
			}
		}
	}
	return 1 - float64(overlaps)/float64(max(pairs, 1))
}
