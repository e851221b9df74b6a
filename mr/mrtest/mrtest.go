// Package mrtest checks that a job gives the same result however it is run: with any
// number of workers, with next to no memory, and in another process, as on Spark.
// It also overwrites each block whose loan has ended, so that a job which keeps one fails on small input.
//
// The test binary itself runs the tasks, so its package needs
//
//	func TestMain(m *testing.M) { mrtest.Main(m) }
package mrtest

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/local"
)

// tinyMemory leaves nothing for caches and shuffles, but lets a small model pass [mr.Session.Fit].
const tinyMemory = engine.WorkerMemory

// Main calls [mr.Init] and runs the tests.
func Main(m *testing.M) {
	threshold.Inherit()
	mr.Init()
	os.Exit(m.Run())
}

// A setting is a way to run jobs that must not change a result.
type setting struct {
	name    string
	options local.Options
	inChild bool
	spoils  bool
}

var settings = []setting{
	{name: "1 worker", options: local.Options{Workers: 1}},
	{name: "7 workers", options: local.Options{Workers: 7, Memory: 1 << 30}},
	{name: "a tiny memory budget", options: local.Options{Memory: tinyMemory}},
	{name: "a child process", options: local.Options{Workers: 3}, inChild: true},
	{name: "every block overwritten when its loan ends", options: local.Options{Workers: 2}, spoils: true},
}

// A spoilingEngine has its session lend copies of blocks, and overwrite them as soon as their loan ends.
type spoilingEngine struct{ engine.Engine }

// SpoilsLoans is what package mr looks for.
func (spoilingEngine) SpoilsLoans() {}

// Same calls run in a new session for each setting, and returns its result. It stops the
// test if run fails or if the results are not exactly equal. A result must outlive its
// session: return records, not datasets.
func Same[T any](t testing.TB, run func(*mr.Session) (T, error)) T {
	t.Helper()
	result, err := compare(t, run)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// SameError is [Same] for a run that must fail, with the same text each time.
func SameError(t testing.TB, run func(*mr.Session) error) error {
	t.Helper()
	_, err := compare(t, func(session *mr.Session) (mr.None, error) { return mr.None{}, run(session) })
	if err == nil {
		t.Fatal("the run did not fail")
	}
	return err
}

func compare[T any](t testing.TB, run func(*mr.Session) (T, error)) (first T, firstErr error) {
	t.Helper()
	for i, s := range settings {
		result, err := runWith(t, s, run)
		if i == 0 {
			first, firstErr = result, err
		} else if fmt.Sprint(err) != fmt.Sprint(firstErr) {
			t.Fatalf("the error with %s is %v, but with %s it is %v", settings[0].name, firstErr, s.name, err)
		} else if diff := difference(first, result); diff != "" {
			t.Fatalf("the results with %s (-) and %s (+) differ:\n%.4000s", settings[0].name, s.name, diff)
		}
	}
	return first, firstErr
}

func runWith[T any](t testing.TB, s setting, run func(*mr.Session) (T, error)) (T, error) {
	t.Helper()
	var e engine.Engine
	if !s.inChild {
		e = local.New(s.options)
	} else if child, err := NewEngine(s.options); err != nil {
		t.Fatal(err)
	} else {
		e = child
	}
	if s.spoils {
		e = spoilingEngine{e}
	}
	session := mr.Open(e)
	defer func() {
		if err := session.Close(); err != nil {
			t.Error(err)
		}
	}()
	return run(session)
}

// difference takes a NaN to equal itself. Equal results, the usual case, are spared the slow comparison.
func difference[T any](a, b T) string {
	if reflect.DeepEqual(a, b) {
		return ""
	}
	return cmp.Diff(a, b,
		cmp.Exporter(func(reflect.Type) bool { return true }),
		cmp.Comparer(func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) }),
		cmp.Comparer(func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) }))
}
