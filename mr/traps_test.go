package mr_test

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
)

// bothSizes runs a test as it is, and again with groups that spill.
func bothSizes(t *testing.T, test func(t *testing.T)) {
	t.Run("in memory", test)
	t.Run("spilled", func(t *testing.T) {
		threshold.Shrink(t)
		test(t)
	})
}

func collect[T any](t *testing.T, d mr.Dataset[T]) []T {
	t.Helper()
	records, err := d.Collect(t.Context())
	check(t, err)
	return records
}

func keyed(key string, values ...float64) (pairs []reading) {
	for _, value := range values {
		pairs = append(pairs, reading{Key: key, Value: value})
	}
	return pairs
}

func variance(values iter.Seq[float64]) float64 {
	var n, sum, squares float64
	for x := range values {
		n, sum = n+1, sum+x
	}
	for x := range values {
		squares += (x - sum/n) * (x - sum/n)
	}
	return squares / n
}

var variances = mr.Define("test.variance", func(_ mr.None, in mr.Flow[reading]) mr.Flow[reading] {
	return mr.Reduce(in, func(key string, values iter.Seq[float64], out *mr.Out[reading]) { mr.Emit(out, key, variance(values)) })
})

func TestAGroupCanBeReadTwice(t *testing.T) {
	bothSizes(t, func(t *testing.T) {
		two := mr.FromSlice(open(t, local.Options{}), keyed("a", 1, 3))
		equal(t, collect(t, variances.Apply(two.Dataset, mr.None{})), keyed("a", 1))
		for _, s := range shapes {
			want := map[string]float64{}
			for key, values := range s.groups() {
				want[key] = variance(slices.Values(values))
			}
			equal(t, asMap(t, everywhere(t, on(variances, s, mr.None{}))), want)
		}
	})
}

// joinByKind gives a line for each pair that a join meets, and counts the records of both sides.
var joinByKind = mr.Define2("test.joins", func(kind string, a, b mr.Flow[reading]) mr.Flow[string] {
	counted := func(t *mr.Task, block []reading, out *mr.Out[reading]) error {
		t.Count("joined", int64(len(block)))
		out.EmitBlock(block)
		return nil
	}
	a, b = mr.MapBlocks(a, counted), mr.MapBlocks(b, counted)
	switch kind {
	case "inner":
		return mr.Join(a, b, func(key string, a, b float64) string { return met(key, &a, &b) })
	case "left":
		return mr.LeftJoin(a, b, func(key string, a float64, b *float64) string { return met(key, &a, b) })
	case "outer":
		return mr.OuterJoin(a, b, met)
	}
	return mr.CoGroup(a, b, func(key string, as, bs iter.Seq[float64], out *mr.Out[string]) {
		for a := range as {
			for b := range bs {
				out.Emit(met(key, &a, &b))
			}
		}
	})
})

func met(key string, a, b *float64) string {
	return fmt.Sprint(key, " ", *cmp.Or(a, new(math.Inf(1))), *cmp.Or(b, new(math.Inf(1))))
}

func joinByLoops(kind string, as, bs []reading) (lines []string) {
	for _, a := range as {
		before := len(lines)
		for _, b := range bs {
			if a.Key == b.Key {
				lines = append(lines, met(a.Key, &a.Value, &b.Value))
			}
		}
		if len(lines) == before && (kind == "left" || kind == "outer") {
			lines = append(lines, met(a.Key, &a.Value, nil))
		}
	}
	for _, b := range bs {
		if kind == "outer" && !slices.ContainsFunc(as, func(a reading) bool { return a.Key == b.Key }) {
			lines = append(lines, met(b.Key, nil, &b.Value))
		}
	}
	return lines
}

func TestJoinsAndNestedLoopsMeetEveryPair(t *testing.T) {
	bothSizes(t, func(t *testing.T) {
		for _, sides := range [][2]shape{{{1, 2, 1}, {1, 2, 1}}, {{3, 60, 200}, {5, 40, 300}}, {{1, 700, 1}, {2, 9, 2}}, {{1, 9, 2}, {1, 700, 1}}} {
			for _, kind := range []string{"inner", "left", "outer", "nested loops"} {
				session := open(t, local.Options{Memory: 1})
				got := collect(t, joinByKind.Apply(readings.Apply(session, sides[0]), readings.Apply(session, sides[1]), kind))
				want := joinByLoops(kind, sides[0].all(), sides[1].all())
				equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
			}
		}
	})
}

func TestCountersAddUpOverStepsAndCountADatasetOnce(t *testing.T) {
	session := open(t, local.Options{})
	side := func() mr.Dataset[reading] { return readings.Apply(session, shape{1, 2, 1}) }
	joined := joinByKind.Apply(side(), side(), "inner")
	for range 2 {
		collect(t, joined)
		equal(t, session.Counter("joined"), 4)
		equal(t, session.Counter("readings"), 4)
	}
	collect(t, side())
	equal(t, session.Counters("read"), map[string]int64{"ings": 6})
	equal(t, session.StageCounter("readings"), 2)
}

// keepLists adds up slices that it has kept, in one of the ways in which a job can keep them.
var keepLists = mr.Define("test.keep", func(way string, in mr.Flow[reading]) mr.Flow[float64] {
	lists := mr.MapBlocks(in, func(_ *mr.Task, block []reading, out *mr.Out[list]) error {
		reused := make([]float64, 1)
		for _, r := range block {
			reused[0] = math.Round(r.Value)
			mr.Emit(out, "all", reused)
		}
		return nil
	})
	switch way {
	case "group":
		return mr.Reduce(lists, func(_ string, values iter.Seq[[]float64], out *mr.Out[float64]) {
			out.EmitBlock(slices.Concat(slices.Collect(values)...))
		})
	case "fold":
		nested := mr.MapValues(lists, func(l []float64) [][]float64 { return [][]float64{l} })
		all := mr.ReduceByKey(nested, func(sum, more [][]float64) [][]float64 { return append(sum, more...) })
		return mr.FlatMap(all, func(p mr.Pair[string, [][]float64], out *mr.Out[float64]) { out.EmitBlock(slices.Concat(p.Value...)) })
	}
	return mr.MapPartitions(lists, func(_ *mr.Task, in mr.In[list], out *mr.Out[float64]) error {
		for _, l := range slices.Collect(in.Records()) {
			out.EmitBlock(l.Value)
		}
		return nil
	})
})

func TestValuesMayBeKept(t *testing.T) {
	keep := func(t *testing.T, way string, s shape) {
		var want []float64
		for _, r := range s.all() {
			want = append(want, math.Round(r.Value))
		}
		equal(t, collect(t, on(keepLists, s, way)(open(t, local.Options{Memory: 16 << 20}))), want)
	}
	keep(t, "group", shape{2, 500_000, 1})
	bothSizes(t, func(t *testing.T) {
		for _, way := range []string{"group", "fold", "partition"} {
			keep(t, way, shape{3, 400, 1})
		}
	})
}

var readTwice = mr.Define("test.twice", func(_ mr.None, in mr.Flow[reading]) mr.Flow[int] {
	return mr.MapPartitions(in, func(_ *mr.Task, in mr.In[reading], out *mr.Out[int]) error {
		out.Emit(len(slices.Collect(in.Records())) + len(slices.Collect(in.Records())))
		return nil
	})
})

func TestASecondLoopOverAPartitionFails(t *testing.T) {
	_, err := readTwice.Apply(mr.FromSlice(open(t, local.Options{}), keyed("a", 1)).Dataset, mr.None{}).Collect(t.Context())
	if err == nil || !strings.Contains(err.Error(), "test.twice: a partition can be read only once") {
		t.Errorf("got %v", err)
	}
}

// rises checks that an order puts each of some values before all later ones.
func rises[K mr.Sortable](t *testing.T, values ...K) {
	t.Helper()
	by := mr.By(func(value K) K { return value })
	for sign, order := range map[int]mr.Order[K]{1: by, -1: mr.Descending(by), 2: mr.Then(mr.Order[K]{}, by)} {
		for i := range values {
			for j := range values {
				got := 0
				if order.Key != nil {
					got = cmp.Compare(order.Key(&values[i]), order.Key(&values[j]))
				}
				if got == 0 && order.Compare != nil {
					got = order.Compare(&values[i], &values[j])
				}
				if got != cmp.Compare(sign*i, sign*j) {
					t.Errorf("%T %v against %v gives %d in order %d", values[i], values[i], values[j], got, sign)
				}
			}
		}
	}
}

func TestOrdersFromKeys(t *testing.T) {
	type day string
	rises[day](t, "", "2024-01-02", "2024-01-31", "é")
	rises(t, math.MinInt, -5, 1, math.MaxInt)
	rises[int8](t, -128, -5, 1)
	rises[int16](t, -300, 1, 256)
	rises[int32](t, -70000, 1, 65536)
	rises(t, -time.Hour, 1, time.Hour)
	rises[uint](t, 0, 1, math.MaxUint)
	rises[uint8](t, 0, 1, 255)
	rises[uint16](t, 0, 1, 256)
	rises[uint32](t, 0, 1, 65536)
	rises[uint64](t, 0, 1, math.MaxUint64)
	rises[float32](t, -2.5, -1, 0.5)
	rises(t, math.NaN(), math.Inf(-1), -5, 0, 1e-300, math.Inf(1))
	rises(t, time.Time{}, time.Unix(-1, 0), time.Unix(5, 1).In(time.FixedZone("", 3600)), time.Unix(5, 2).UTC(), time.Unix(1<<40, 0))
}

var sortedGroups = mr.Define("test.sorted", func(_ mr.None, in mr.Flow[reading]) mr.Flow[list] {
	byLength := mr.MapValues(mr.KeyBy(in, func(r reading) string { return fmt.Sprint(len(r.Key)) }), func(r reading) float64 { return r.Value })
	order := mr.Then(mr.By(func(x float64) float64 { return math.Copysign(1, x) }), mr.Descending(mr.By(math.Abs)))
	return mr.ReduceSorted(byLength, order, func(key string, values iter.Seq[float64], out *mr.Out[list]) {
		mr.Emit(out, key, slices.Collect(values))
	})
})

func TestReduceSortedOrdersEachGroup(t *testing.T) {
	bothSizes(t, func(t *testing.T) {
		s, want := shape{4, 500, 30}, map[string][]float64{}
		for _, r := range s.all() {
			want[fmt.Sprint(len(r.Key))] = append(want[fmt.Sprint(len(r.Key))], r.Value)
		}
		for _, values := range want {
			slices.Sort(values)
			firstPositive, _ := slices.BinarySearch(values, 0)
			slices.Reverse(values[firstPositive:])
		}
		equal(t, asMap(t, everywhere(t, on(sortedGroups, s, mr.None{}))), want)
	})
}

var sampled = mr.Define("test.sample", func(p mr.Pair[uint64, float64], in mr.Flow[reading]) mr.Flow[reading] {
	return mr.Sample(in, p.Value, p.Key)
})

func TestSampleFollowsItsSeedAndProbability(t *testing.T) {
	s := shape{10, 1000, 5}
	draw := func(seed uint64, probability float64) func(*mr.Session) mr.Dataset[reading] {
		return on(sampled, s, mr.Pair[uint64, float64]{Key: seed, Value: probability})
	}
	first := everywhere(t, draw(1, 0.1))
	if n := len(first); n < 880 || n > 1120 || slices.Equal(first, everywhere(t, draw(2, 0.1))) { // Four deviations.
		t.Errorf("drew %d of 10,000, or the same for two seeds", n)
	}
	equal(t, everywhere(t, draw(1, 1)), s.all())
	equal(t, len(everywhere(t, draw(1, 0))), 0)
	if _, err := draw(1, 10)(open(t, local.Options{})).Collect(t.Context()); err == nil {
		t.Error("a probability of 10 was taken")
	}
}
