package mr_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
)

// settings differ in everything that must not change a result. The last one spills all that it can.
var settings = []local.Options{{Workers: 1}, {Workers: 2}, {Workers: 7, Memory: 1 << 30}, {Memory: 1}}

func open(t *testing.T, options local.Options) *mr.Session {
	t.Helper()
	session := mr.Open(local.New(options))
	t.Cleanup(func() { check(t, session.Close()) })
	return session
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// everywhere returns a dataset's records, having checked that all settings give the same.
func everywhere[T any](t *testing.T, dataset func(*mr.Session) mr.Dataset[T]) (first []T) {
	t.Helper()
	for i, options := range settings {
		records, err := dataset(open(t, options)).Collect(t.Context())
		check(t, err)
		if i == 0 {
			first = records
		}
		equal(t, records, first)
	}
	return first
}

type shape struct{ Partitions, Records, Keys int }

type reading = mr.Pair[string, float64]

func (s shape) partition(p int) []reading {
	random := rand.New(rand.NewPCG(uint64(p), 1))
	readings := make([]reading, s.Records)
	for i := range readings {
		key := random.IntN(s.Keys)
		readings[i] = reading{Key: strings.Repeat("k", key%20) + fmt.Sprint(key), Value: random.NormFloat64() * 1e6}
	}
	return readings
}

func (s shape) all() (readings []reading) {
	for p := range s.Partitions {
		readings = append(readings, s.partition(p)...)
	}
	return readings
}

func (s shape) groups() map[string][]float64 {
	groups := map[string][]float64{}
	for _, r := range s.all() {
		groups[r.Key] = append(groups[r.Key], r.Value)
	}
	return groups
}

var readings = mr.DefineSource("test.readings", func(s shape) mr.Flow[reading] {
	return mr.Generate(s.Partitions, func(t *mr.Task, out *mr.Out[reading]) error {
		out.EmitBlock(s.partition(t.Partition()))
		t.Count("readings", int64(s.Records))
		return nil
	})
})

var shapes = []shape{{1, 0, 1}, {1, 50, 7}, {13, 900, 3000}, {5, 2000, 1}}

func asMap[K comparable, V any](t *testing.T, pairs []mr.Pair[K, V]) map[K]V {
	t.Helper()
	m := map[K]V{}
	for _, pair := range pairs {
		m[pair.Key] = pair.Value
	}
	equal(t, len(m), len(pairs))
	return m
}

func on[P, Out any](job mr.Job[P, reading, Out], s shape, params P) func(*mr.Session) mr.Dataset[Out] {
	return func(session *mr.Session) mr.Dataset[Out] { return job.Apply(readings.Apply(session, s), params) }
}

type list = mr.Pair[string, []float64]

var listByReduce = mr.Define("test.reduce", func(_ mr.None, in mr.Flow[reading]) mr.Flow[list] {
	return mr.Reduce(in, func(key string, values iter.Seq[float64], out *mr.Out[list]) {
		mr.Emit(out, key, slices.Collect(values))
	})
})

var listByFold = mr.Define("test.fold", func(_ mr.None, in mr.Flow[reading]) mr.Flow[list] {
	lists := mr.MapBlocks(in, func(_ *mr.Task, block []reading, out *mr.Out[list]) error {
		reused := make([]float64, 1)
		for _, r := range block {
			reused[0] = r.Value
			mr.Emit(out, r.Key, reused)
		}
		return nil
	})
	return mr.ReduceByKey(lists, func(sum, more []float64) []float64 { return append(sum, more...) })
})

func TestGroupsKeepTheInputOrder(t *testing.T) {
	for _, s := range shapes {
		equal(t, asMap(t, everywhere(t, on(listByReduce, s, mr.None{}))), s.groups())
		equal(t, asMap(t, everywhere(t, on(listByFold, s, mr.None{}))), s.groups())
	}
}

type paddedKey struct {
	Short uint8
	Text  string
	Long  int64
}

var countKeys = mr.Define("test.count", func(_ mr.None, in mr.Flow[reading]) mr.Flow[mr.Pair[paddedKey, int64]] {
	keys := mr.Map(in, func(r reading) paddedKey { return paddedKey{1, r.Key, 2} })
	ones := mr.Map(keys, func(key paddedKey) mr.Pair[paddedKey, int64] { return mr.Pair[paddedKey, int64]{Key: key, Value: 1} })
	return mr.Join(mr.Count(keys), mr.Sum(ones), func(key paddedKey, a, b int64) mr.Pair[paddedKey, int64] {
		return mr.Pair[paddedKey, int64]{Key: key, Value: a + b}
	})
})

func TestCountSumAndJoin(t *testing.T) {
	for _, s := range shapes {
		want := map[paddedKey]int64{}
		for key, values := range s.groups() {
			want[paddedKey{1, key, 2}] = 2 * int64(len(values))
		}
		equal(t, asMap(t, everywhere(t, on(countKeys, s, mr.None{}))), want)
	}
}

var sizesOfBoth = mr.Define2("test.cogroup", func(_ mr.None, a, b mr.Flow[reading]) mr.Flow[mr.Pair[string, [2]int]] {
	return mr.CoGroup(a, b, func(key string, a, b iter.Seq[float64], out *mr.Out[mr.Pair[string, [2]int]]) {
		sizes := [2]int{1: len(slices.Collect(b))}
		for range a {
			sizes[0]++
			break
		}
		mr.Emit(out, key, sizes)
	})
})

func TestCoGroupSeesKeysOfEitherSide(t *testing.T) {
	a, b := shape{3, 200, 500}, shape{8, 40, 900}
	want := map[string][2]int{}
	for key := range a.groups() {
		want[key] = [2]int{1, 0}
	}
	for key, values := range b.groups() {
		want[key] = [2]int{want[key][0], len(values)}
	}
	equal(t, asMap(t, everywhere(t, func(s *mr.Session) mr.Dataset[mr.Pair[string, [2]int]] {
		return sizesOfBoth.Apply(readings.Apply(s, a), readings.Apply(s, b), mr.None{})
	})), want)
}

var topByKey = mr.Define("test.top", func(n int, in mr.Flow[reading]) mr.Flow[list] {
	lists := mr.Map(in, func(r reading) list { return list{Key: r.Key, Value: []float64{r.Value}} })
	return mr.Top(lists, n, mr.By(func(r list) string { return r.Key }))
})

func sortedLists(s shape) (lists []list) {
	for _, r := range s.all() {
		lists = append(lists, list{Key: r.Key, Value: []float64{r.Value}})
	}
	slices.SortStableFunc(lists, func(a, b list) int { return cmp.Compare(a.Key, b.Key) })
	return lists
}

func TestSortAndTopAreStable(t *testing.T) {
	for _, s := range shapes {
		want := sortedLists(s)
		equal(t, everywhere(t, on(topByKey, s, -1)), want)
		for _, n := range []int{0, 1, 17, 1500} {
			equal(t, everywhere(t, on(topByKey, s, n)), append([]list(nil), want[:min(n, len(want))]...))
		}
	}
}

func TestPartitionsLargerThanARunSpill(t *testing.T) {
	s := shape{1, 450_000, 1000}
	session := open(t, local.Options{Memory: 1})
	sorted, err := on(topByKey, s, -1)(session).Collect(t.Context())
	check(t, err)
	equal(t, sorted, sortedLists(s))
	if session.Stages()[0].SpilledBytes == 0 {
		t.Error("the sort did not spill")
	}
	grouped, err := on(listByReduce, s, mr.None{})(session).Collect(t.Context())
	check(t, err)
	equal(t, asMap(t, grouped), s.groups())
}

type trail struct {
	Sum   float64
	Order []int
}

var sumReadings = mr.Define("test.sum", func(scale mr.Shared[float64], in mr.Flow[reading]) mr.Flow[trail] {
	return mr.Aggregate(in, mr.Aggregator[reading, trail]{
		Add: func(t *mr.Task, sum *trail, block []reading) {
			for _, r := range block {
				sum.Sum += r.Value * scale.Get(t)[99_999]
			}
			sum.Order = append(sum.Order, t.Partition())
		},
		Merge: func(sum, later *trail) { sum.Sum, sum.Order = sum.Sum+later.Sum, append(sum.Order, later.Order...) },
	})
})

func TestFloatSumsDoNotFollowTheWorkers(t *testing.T) {
	s := shape{77, 100, 5}
	got := everywhere(t, func(session *mr.Session) mr.Dataset[trail] {
		scale, err := mr.BroadcastSlice(t.Context(), session, slices.Repeat([]float64{2}, 100_000))
		check(t, err)
		cached, err := readings.Apply(session, s).Cache(t.Context())
		check(t, err)
		equal(t, cached.Len(), 7700)
		equal(t, session.Counter("readings"), 7700)
		return sumReadings.Apply(cached.Dataset, scale)
	})[0]
	var want float64
	for _, r := range s.all() {
		want += 2 * r.Value
	}
	if d := got.Sum/want - 1; d > 1e-12 || d < -1e-12 || len(got.Order) != 77 || !slices.IsSorted(got.Order) {
		t.Errorf("got %v, want a sum of %v over partitions in order", got, want)
	}
}

var countExactly = mr.Define("test.exact", func(_ mr.None, in mr.Flow[reading]) mr.Flow[int] {
	total := mr.Aggregate(mr.Union(in, mr.Head(in, 30)), mr.Aggregator[reading, int]{
		Add:   func(_ *mr.Task, n *int, block []reading) { *n += len(block) },
		Merge: func(n, later *int) { *n += *later },
		Exact: true,
	})
	return mr.Map(total, func(n int) int { return -n })
})

func TestAggregateFeedsLaterSteps(t *testing.T) {
	equal(t, everywhere(t, on(countExactly, shape{40, 20, 5}, mr.None{})), []int{-830})
}

func TestFromSliceKeepsOrder(t *testing.T) {
	want := shape{1, 200_000, 1000}.all()
	equal(t, everywhere(t, func(s *mr.Session) mr.Dataset[reading] {
		cached := mr.FromSlice(s, want)
		if cached.Partitions() < 2 {
			t.Error("a large slice has one partition")
		}
		return cached.Dataset
	}), want)
}

var errBadRecord = errors.New("bad record")

var failFrom = mr.Define("test.fail", func(panics bool, in mr.Flow[reading]) mr.Flow[reading] {
	return mr.MapBlocks(in, func(t *mr.Task, block []reading, out *mr.Out[reading]) error {
		out.EmitBlock(block)
		if t.Partition() < 5 {
			return nil
		}
		if panics {
			_ = block[len(block)+t.Partition()]
		}
		return fmt.Errorf("%w in %d", errBadRecord, t.Partition())
	})
})

func TestTheLowestFailureIsReported(t *testing.T) {
	for _, options := range settings {
		session := open(t, options)
		_, err := on(failFrom, shape{30, 10, 5}, false)(session).Collect(t.Context())
		if !errors.Is(err, errBadRecord) || err.Error() != "bad record in 5" {
			t.Errorf("got %v", err)
		}
		_, err = listByReduce.Apply(on(failFrom, shape{30, 10, 5}, true)(session), mr.None{}).Collect(t.Context())
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "job test.fail, partition 5: panic: ") || !strings.Contains(got, "mr_test.go:") {
			t.Errorf("got %v", err)
		}
	}
}

type withCallback struct{ Inner struct{ Callback func() } }

var cannotTravel = mr.Define("test.travel", func(_ mr.None, in mr.Flow[reading]) mr.Flow[int] {
	callbacks := mr.Map(in, func(reading) withCallback { return withCallback{} })
	return mr.Map(mr.Spread(callbacks, 1), func(withCallback) int { return 0 })
})

func TestATypeThatCannotTravelIsRefusedBeforeAnyWork(t *testing.T) {
	session := open(t, local.Options{})
	_, err := on(cannotTravel, shape{2, 1, 1}, mr.None{})(session).Collect(t.Context())
	if !strings.Contains(fmt.Sprint(err), "field Inner.Callback is of kind func") || len(session.Stages()) > 0 {
		t.Errorf("got %v after %v", err, session.Stages())
	}
}

func TestCancellingStopsAStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := readings.Apply(open(t, local.Options{}), shape{1 << 16, 1000, 5}).Each(ctx, func([]reading) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

var firstLetters = mr.Define("test.letters", func(_ mr.None, in mr.Flow[reading]) mr.Flow[byte] {
	return mr.Map(in, func(r reading) byte { return r.Key[0] })
})

func TestSaveLeavesAllOrNothing(t *testing.T) {
	session, parent := open(t, local.Options{}), t.TempDir()
	files := func(folder string) map[string]int {
		entries, err := os.ReadDir(folder)
		check(t, err)
		sizes := map[string]int{}
		for _, entry := range entries {
			contents, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
			sizes[entry.Name()] = len(contents)
		}
		return sizes
	}
	failing := firstLetters.Apply(on(failFrom, shape{9, 4, 1}, false)(session), mr.None{})
	if err := mr.Save(t.Context(), failing, filepath.Join(parent, "bad"), ".txt"); !errors.Is(err, errBadRecord) {
		t.Errorf("got %v", err)
	}
	check(t, mr.Save(t.Context(), on(firstLetters, shape{2, 4, 1}, mr.None{})(session), filepath.Join(parent, "good"), ".txt"))
	equal(t, slices.Collect(maps.Keys(files(parent))), []string{"good"})
	equal(t, files(filepath.Join(parent, "good")), map[string]int{"_SUCCESS": 0, "part-00000.txt": 4, "part-00001.txt": 4})
}

var countAndList = mr.Define("test.both", func(_ mr.None, in mr.Flow[reading]) mr.Flow[mr.Both[int, []reading]] {
	return mr.AggregateBoth(in, mr.Aggregator[reading, int]{
		Exact: true,
		Add:   func(_ *mr.Task, n *int, block []reading) { *n += len(block) },
		Merge: func(n, later *int) { *n += *later },
	}, mr.Aggregator[reading, []reading]{
		Add:   func(_ *mr.Task, all *[]reading, block []reading) { *all = append(*all, block...) },
		Merge: func(all, later *[]reading) { *all = append(*all, *later...) },
	})
})

func TestAggregateBothKeepsOneSumInOrder(t *testing.T) {
	input := shape{40, 20, 5}
	sums := everywhere(t, on(countAndList, input, mr.None{}))
	equal(t, sums[0].Second, input.all())
	equal(t, []int{sums[0].First}, []int{len(input.all())})
}
