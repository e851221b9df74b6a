package spark_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quarry/quarry/internal/sparktest"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/spark"
)

func TestMain(m *testing.M) {
	mr.Init()
	if folder := os.Getenv(hangingDriverVariable); folder != "" {
		log.Fatal(hangingDriver(folder))
	}
	os.Exit(sparktest.Tests{M: m}.Run())
}

// same checks that Spark gives what the embedded engine does.
func same[T any](t *testing.T, run func(*mr.Session) (T, error)) {
	t.Helper()
	got, err := run(sparktest.Session(t))
	testkit.Check(t, err)
	want, err := run(testkit.Session(t))
	testkit.Check(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.200s, want %.200s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func names(t *testing.T, pattern ...string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(pattern...))
	testkit.Check(t, err)
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}

var noWeights mr.Shared[float64]

func TestShufflesKeepTheirOrder(t *testing.T) {
	for _, s := range []shape{{1, 0}, {3, 10}, {300, 50}, {13, 100_000}} { // The last is over maxResultSize.
		same(t, func(session *mr.Session) ([]reading, error) {
			return regroup.Apply(regroup.Apply(readings.Apply(session, s), s.Partitions+4), 5).Collect(t.Context())
		})
	}
}

func TestDataFromTheDriver(t *testing.T) {
	records, weights := make([]reading, 700_000), make([]float64, 1_200_000)
	for i := range records {
		records[i], weights[i] = reading{Key: int32(i % 1000), Value: 1 / float64(i+1)}, 1e6/float64(i+7)
	}
	same(t, func(session *mr.Session) (float64, error) {
		shared, err := mr.BroadcastSlice(t.Context(), session, weights)
		testkit.Check(t, err)
		defer shared.Release(session)
		return total.Apply(mr.FromSlice(session, records).Dataset, shared).One(t.Context())
	})
}

// iterate makes each cache from the one before, which it then releases.
func iterate(ctx context.Context, session *mr.Session, passes int, meddle func(pass int, d mr.Dataset[reading]) mr.Dataset[reading]) ([]float64, error) {
	state, err := regroup.Apply(readings.Apply(session, shape{7, 2000}), 6).Cache(ctx)
	var totals []float64
	for pass := 0; pass < passes && err == nil; pass++ {
		previous := state
		state, err = add.Apply(state.Dataset, state.Dataset, mr.None{}).Cache(ctx)
		previous.Release()
		if err == nil {
			totals = append(totals, 0)
			totals[pass], err = total.Apply(meddle(pass, state.Dataset), noWeights).One(ctx)
		}
	}
	state.Release()
	return totals, err
}

func TestALongChainOfCaches(t *testing.T) {
	same(t, func(session *mr.Session) ([]float64, error) {
		return iterate(t.Context(), session, 30, func(_ int, d mr.Dataset[reading]) mr.Dataset[reading] { return d })
	})
}

func TestPartialSumsDoNotGrowWithTheData(t *testing.T) {
	partials := func(partitions int) int64 {
		session := sparktest.Session(t)
		_, err := total.Apply(readings.Apply(session, shape{partitions, 1}), noWeights).One(t.Context())
		testkit.Check(t, err)
		return session.Stages()[0].RecordsOut
	}
	if few, many := partials(100), partials(1000); few != many {
		t.Errorf("100 partitions sent %d partial sums, and 1000 sent %d", few, many)
	}
}

func TestTheLowestErrorIsGivenWithoutRetries(t *testing.T) {
	session, folder := sparktest.Session(t), t.TempDir()
	_, err := regroup.Apply(faulty.Apply(readings.Apply(session, shape{8, 10}), fault{badData, 2, folder}), 2).Collect(t.Context())
	if fmt.Sprint(err) != "bad data in partition 2" {
		t.Errorf("got %v", err)
	}
	if attempts := names(t, folder, "partition2-*"); len(attempts) != 1 {
		t.Errorf("the bad partition was tried %d times", len(attempts))
	}
}

func TestCancellingStopsTheTasks(t *testing.T) {
	session, folder := sparktest.Session(t), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		result <- mr.Save(ctx, asText.Apply(faulty.Apply(readings.Apply(session, shape{4, 10}), fault{hang, 3, folder}), mr.None{}), filepath.Join(folder, "out"), "")
	}()
	eventually(t, "a task started", func() bool { return len(names(t, folder, "partition*")) > 0 })
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	eventually(t, "the task was cancelled", func() bool { return len(names(t, folder, "cancelled")) > 0 })
	if left := names(t, folder, "out"); left != nil {
		t.Errorf("%v was left", left)
	}
}

func TestSaveAndReadBack(t *testing.T) {
	// A view file system is Hadoop's own, so no local short cut can serve it.
	for _, uri := range []func(folder string) string{
		func(folder string) string { return folder },
		func(folder string) string { return "file:" + folder },
		func(folder string) string { return "viewfs://test/root" + folder },
	} {
		session, folder := sparktest.Session(t), filepath.Join(t.TempDir(), "a folder")
		text := func(session *mr.Session) mr.Dataset[byte] {
			return asText.Apply(readings.Apply(session, shape{3, 20_000}), mr.None{})
		}
		testkit.Check(t, mr.Save(t.Context(), text(session), uri(folder), ".txt"))
		written := "*"
		if strings.HasPrefix(uri(folder), "viewfs:") {
			written = "[^.]*" // It cannot be kept from adding hidden checksums.
		}
		if got := strings.Join(names(t, folder, written), " "); got != "_SUCCESS part-00000.txt part-00001.txt part-00002.txt" {
			t.Errorf("%s holds %s", uri(folder), got)
		}
		want, err := text(testkit.Session(t)).Collect(t.Context())
		testkit.Check(t, err)
		for _, pattern := range []string{uri(folder), uri(folder) + "/*"} {
			files, err := session.Files().List(pattern)
			testkit.Check(t, err)
			got, err := contents.Apply(session, files).Collect(t.Context())
			testkit.Check(t, err)
			if string(got) != string(want) {
				t.Errorf("%s does not hold what was saved", pattern)
			}
		}
		err = mr.Save(t.Context(), text(session), uri(folder), ".txt")
		if want := "cannot write " + uri(folder) + ": the folder is not empty"; fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFailedSaveLeavesNothing(t *testing.T) {
	session, folder := sparktest.Session(t), t.TempDir()
	text := asText.Apply(faulty.Apply(readings.Apply(session, shape{4, 10_000}), fault{badData, 3, t.TempDir()}), mr.None{})
	for _, target := range []string{folder, filepath.Join(folder, "new")} {
		if err := mr.Save(t.Context(), text, target, ""); fmt.Sprint(err) != "bad data in partition 3" {
			t.Errorf("got %v", err)
		}
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("%v was left: %v", left, err)
		}
	}
}

func TestErrorsAboutURIs(t *testing.T) {
	session, path := sparktest.Session(t), filepath.Join(t.TempDir(), "data")
	for pattern, want := range map[string]string{
		"file:" + path:       "no such file or directory",
		"file:" + path + "*": "no file matches",
		"nowhere:/data":      `No FileSystem for scheme "nowhere"`,
	} {
		if _, err := session.Files().List(pattern); fmt.Sprint(err) != pattern+": "+want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	testkit.Check(t, os.WriteFile(path, []byte("before"), 0o600))
	files, err := session.Files().List("file:" + path)
	testkit.Check(t, errors.Join(err, os.WriteFile(path, []byte("after"), 0o600)))
	if _, err := contents.Apply(session, files).Collect(t.Context()); !strings.HasSuffix(fmt.Sprint(err), "the file changed while it was being read") {
		t.Errorf("got %v", err)
	}
}

func TestACrashIsExplained(t *testing.T) {
	_, err := faulty.Apply(readings.Apply(sparktest.Session(t), shape{1, 1}), fault{crash, 0, t.TempDir()}).Collect(t.Context())
	if !strings.Contains(fmt.Sprint(err), "the task process ended with status 7: last words") {
		t.Errorf("got %v", err)
	}
}

// killOnce returns a fault that kills one of the application's executors, and nothing on the embedded engine.
func killOnce(t *testing.T, from int) func(mr.Dataset[reading]) mr.Dataset[reading] {
	sparktest.Require(t)
	if master := sparktest.Options().Master; strings.HasPrefix(master, "local[") {
		t.Skip(master + " has no executor processes")
	}
	folder, first := t.TempDir(), true
	t.Cleanup(func() {
		if names(t, folder, "killed") == nil {
			t.Error("no executor was killed")
		}
	})
	return func(d mr.Dataset[reading]) mr.Dataset[reading] {
		f := fault{killExecutorOnce, from, folder}
		if !first {
			f.From = d.Partitions()
		}
		first = false
		return faulty.Apply(d, f)
	}
}

func TestAnExecutorKilledDuringAnIteration(t *testing.T) {
	kill := killOnce(t, 4)
	same(t, func(session *mr.Session) ([]float64, error) {
		return iterate(t.Context(), session, 5, func(pass int, d mr.Dataset[reading]) mr.Dataset[reading] {
			if pass == 3 {
				return kill(d)
			}
			return d
		})
	})
}

func TestAnExecutorKilledDuringAShuffle(t *testing.T) {
	type outcome struct {
		Records []reading
		Made    int64
		Stages  []mr.StageStats
	}
	kill := killOnce(t, 4)
	same(t, func(session *mr.Session) (outcome, error) {
		records, err := regroup.Apply(kill(regroup.Apply(readings.Apply(session, shape{8, 20_000}), 6)), 3).Collect(t.Context())
		stages := session.Stages()
		for i := range stages {
			stages[i].Seconds = 0
		}
		return outcome{records, session.Counter("made"), stages}, err
	})
}

// manyPages is more for each task than the bridge fetches ahead.
var manyPages = shape{2, 400_000}

// collectDisturbed calls disturb once the records have begun to arrive.
func collectDisturbed(t *testing.T, records mr.Dataset[reading], disturb func(small mr.Dataset[reading])) (all []reading, err error) {
	err = records.Each(t.Context(), func(block []reading) error {
		if all == nil {
			disturb(readings.Apply(records.Session(), shape{1, 1}))
		}
		all = append(all, block...)
		return nil
	})
	return all, err
}

func checkDisturbed(t *testing.T, session *mr.Session, disturb func(small mr.Dataset[reading])) {
	got, err := collectDisturbed(t, readings.Apply(session, manyPages), disturb)
	testkit.Check(t, err)
	want, err := readings.Apply(testkit.Session(t), manyPages).Collect(t.Context())
	testkit.Check(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the %d records differ from the embedded engine's %d", len(got), len(want))
	}
}

func killingOnce(t *testing.T) func(mr.Dataset[reading]) {
	kill := killOnce(t, 0)
	return func(small mr.Dataset[reading]) {
		_, err := kill(small).Collect(t.Context())
		testkit.Check(t, err)
	}
}

func TestAnExecutorKilledBetweenPages(t *testing.T) {
	checkDisturbed(t, sparktest.Session(t), killingOnce(t))
}

func TestPagesOfTwoDifferentRunsAreNotJoined(t *testing.T) {
	_, err := collectDisturbed(t, fickle.Apply(readings.Apply(sparktest.Session(t), manyPages), mr.None{}), killingOnce(t))
	if !strings.Contains(fmt.Sprint(err), "its job is not deterministic") {
		t.Errorf("got %v", err)
	}
}

func TestPagesOfABusyExecutorComeFromAnother(t *testing.T) {
	sparktest.Require(t)
	options, folder := sparktest.Options(), t.TempDir()
	options.Master, options.TempDir = "local-cluster[2,1,2048]", t.TempDir()
	options.Conf = append(options.Conf, "spark.locality.wait=50ms")
	started, err := spark.Start(t.Context(), options)
	testkit.Check(t, err)
	session := mr.Open(started)
	var hanging sync.WaitGroup
	t.Cleanup(func() {
		hanging.Wait()
		testkit.Check(t, session.Close())
	})
	checkDisturbed(t, session, func(small mr.Dataset[reading]) {
		hanging.Go(func() { _, _ = faulty.Apply(small, fault{hang, 0, folder}).Collect(t.Context()) })
		eventually(t, "a task started", func() bool { return names(t, folder, "partition*") != nil })
	})
}
