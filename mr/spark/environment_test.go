package spark_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/sparktest"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/spark"
)

// faultyFolder returns a folder with the file "data", whose next reads time out. The stand-in's listings and stats also disagree on times.
func faultyFolder(t *testing.T, where string, timeouts int) (folder string, listed []engine.FileInfo) {
	sparktest.RequireFaults(t)
	folder = t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(folder, "data"), []byte("contents"), 0o600))
	for i := range timeouts {
		testkit.Check(t, os.WriteFile(filepath.Join(folder, fmt.Sprint("_timeout-", where, "-", i)), nil, 0o600))
	}
	listed, err := sparktest.Session(t).Files().List("faulty:" + folder)
	testkit.Check(t, err)
	return folder, listed
}

func TestATaskOutlivesReadsThatTimeOut(t *testing.T) {
	for _, timeouts := range []int{0, 1, 4} { // The last is more than one attempt at the task will bear.
		folder, listed := faultyFolder(t, "task", timeouts)
		got, err := contents.Apply(sparktest.Session(t), listed).Collect(t.Context())
		if left := names(t, folder, "_*"); string(got) != "contents" || err != nil || left != nil {
			t.Errorf("after %d timeouts, got %q and %v, with %v to come", timeouts, got, err, left)
		}
	}
	_, listed := faultyFolder(t, "task", 50)
	if _, err := contents.Apply(sparktest.Session(t), listed).Collect(t.Context()); !errors.Is(err, spark.ErrFailed) || !strings.Contains(err.Error(), "/data: java.net.SocketTimeoutException") {
		t.Errorf("when every read times out, got %v", err)
	}
}

func TestTheDriverOutlivesAReadThatTimesOut(t *testing.T) {
	folder, listed := faultyFolder(t, "driver", 1)
	file, err := sparktest.Session(t).Files().Open(listed[0])
	testkit.Check(t, err)
	got, err := io.ReadAll(io.NewSectionReader(file, 0, listed[0].Size))
	testkit.Check(t, errors.Join(err, file.Close()))
	if left := names(t, folder, "_*"); string(got) != "contents" || left != nil {
		t.Errorf("got %q, with %v to come", got, left)
	}
}

// The stand-in fails each task's first write, and refuses to go on unless that attempt is aborted and the next is alone in committing.
func TestOneAttemptAtEachTaskCommits(t *testing.T) {
	sparktest.RequireFaults(t)
	folder := t.TempDir()
	testkit.Check(t, mr.Save(t.Context(), asText.Apply(readings.Apply(sparktest.Session(t), shape{2, 10}), mr.None{}), "faulty:"+folder, ""))
	if got := strings.Join(names(t, folder, "*"), " "); got != "_SUCCESS part-00000 part-00001" {
		t.Errorf("got %s", got)
	}
}

func TestAnUploadAppearsWholeOrNotAtAll(t *testing.T) {
	for _, scheme := range []string{"file:", "viewfs://test/root"} {
		session, folder := sparktest.Session(t), t.TempDir()
		path := filepath.Join(folder, "model")
		begin := func(text string) engine.Upload {
			file, err := session.Engine().(engine.Uploader).Upload(t.Context(), scheme+path)
			testkit.Check(t, err)
			_, err = io.WriteString(file, text)
			testkit.Check(t, err)
			return file
		}
		holds := func(want string) {
			t.Helper()
			got, err := os.ReadFile(path)
			if left := names(t, folder, "*quarry-*"); string(got) != want || err != nil || left != nil {
				t.Errorf("%s: got %.20q and %v, want %.20q; %v was left", scheme, got, err, want, left)
			}
		}
		if _, err := session.Files().List(scheme + path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
		large := strings.Repeat("several chunks ", 700_000)
		testkit.Check(t, begin(large).Commit())
		begin("dropped").Discard()
		holds(large)

		testkit.Check(t, os.Chmod(path, 0o600))
		first, second := begin("first"), begin("the second")
		testkit.Check(t, first.CommitIfUnchanged())
		if err := second.CommitIfUnchanged(); !strings.Contains(fmt.Sprint(err), "another run has changed it") {
			t.Errorf("got %v", err)
		}
		holds("first")
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("a private file has become %v: %v", info.Mode(), err)
		}
	}
}

// scratchFolder gives the folder that the task's process spills to.
var scratchFolder = mr.DefineSource("scratchFolder", func(mr.None) mr.Flow[string] {
	return mr.Generate(1, func(_ *mr.Task, out *mr.Out[string]) error {
		folder := os.Getenv("QUARRY_TASK_SCRATCH")
		out.Emit(folder)
		return engine.NewStore(0, folder).Check()
	})
})

// TestALocalMaster has one application, since each takes seconds to start.
func TestALocalMaster(t *testing.T) {
	sparktest.Require(t)
	folder := t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(folder, "dead"), nil, 0o600))
	started, err := spark.Start(t.Context(), spark.Options{Master: "local[2]", TempDir: folder, Memory: 256 << 20, Conf: []string{
		"spark.local.dir=" + folder + "/dead/disk," + folder + "/second," + folder + "/third",
		"spark.executor.memoryOverhead=1g", "spark.executor.cores=2",
		"spark.eventLog.enabled=true", "spark.eventLog.dir=file:" + folder, "spark.eventLog.compress=false", "spark.eventLog.rolling.enabled=false",
		"spark.log.level=INFO", "spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1",
	}})
	testkit.Check(t, err)
	session := mr.Open(started)
	defer session.Close()

	for _, want := range []string{"second", "third"} {
		scratch, err := scratchFolder.Apply(session, mr.None{}).One(t.Context())
		if err != nil || !strings.HasPrefix(scratch, filepath.Join(folder, want)) {
			t.Fatalf("tasks spill to %s, not to the %s folder: %v", scratch, want, err)
		}
		if want == "second" {
			testkit.Check(t, os.RemoveAll(scratch))
		}
	}

	read := func(pattern ...string) string {
		paths, err := filepath.Glob(filepath.Join(pattern...))
		testkit.Check(t, err)
		text, err := os.ReadFile(paths[0])
		testkit.Check(t, err)
		return string(text)
	}
	if log := read(folder, "quarry-spark-*", "spark.log"); !strings.Contains(log, "authentication enabled") || strings.Contains(log, "SparkUI") {
		t.Errorf("the ports are open:\n%s", log)
	}
	testkit.Check(t, session.Close())
	if !strings.Contains(read(folder, "local-*"), `"spark.executor.memoryOverhead":"1536m"`) {
		t.Error("the tasks' memory was not added to the site's overhead")
	}
}

func TestAFailedStartGivesItsCause(t *testing.T) {
	sparktest.Require(t)
	_, err := spark.Start(t.Context(), spark.Options{Master: "local", TempDir: t.TempDir(), Conf: []string{"spark.memory.fraction=lots"}})
	if cause, _, _ := strings.Cut(fmt.Sprint(err), "\n"); !errors.Is(err, spark.ErrFailed) || !strings.Contains(cause, "spark.memory.fraction") {
		t.Errorf("got %v", err)
	}
}

func TestEncryptionIsRefused(t *testing.T) {
	sparktest.Require(t)
	_, err := spark.Start(t.Context(), spark.Options{Master: "local", TempDir: t.TempDir(), Conf: []string{"spark.io.encryption.enabled=true"}})
	if !strings.HasPrefix(fmt.Sprint(err), "spark.io.encryption.enabled is set") {
		t.Errorf("got %v", err)
	}
}
