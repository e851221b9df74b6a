package spark

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/internal/wire"
)

func TestTheJarWasBuiltFromTheseSources(t *testing.T) {
	jar, err := zip.NewReader(bytes.NewReader(bridgeJar), int64(len(bridgeJar)))
	testkit.Check(t, err)
	sources := func(files fs.FS) (texts []string) {
		names, err := fs.Glob(files, "bridge/*.java")
		testkit.Check(t, err)
		for _, name := range names {
			text, err := fs.ReadFile(files, name)
			testkit.Check(t, err)
			texts = append(texts, strings.ReplaceAll(string(text), "\r\n", "\n"))
		}
		return texts
	}
	if !slices.Equal(sources(jar), sources(os.DirFS("."))) {
		t.Error("bridge.jar is stale: run go generate ./mr/spark")
	}
}

func TestTasksShareThePartitionsEvenly(t *testing.T) {
	for partitions := 1; partitions < 400; partitions++ {
		for tasks := 1; tasks < 20; tasks++ {
			ranges, next := divide(partitions, tasks), 0
			for _, r := range ranges {
				if r.Start != next || r.Len() < 1 || r.Len() > partitions/tasks*5/4+3 {
					t.Fatalf("%d partitions among %d tasks: %v", partitions, tasks, ranges)
				}
				next = r.End
			}
			if next != partitions || len(ranges) != min(partitions, tasks) {
				t.Fatalf("%d partitions among %d tasks: %v", partitions, tasks, ranges)
			}
		}
	}
}

func TestTheTaskBinaryIsChecked(t *testing.T) {
	path, err := os.Executable()
	testkit.Check(t, err)
	self, err := os.ReadFile(path)
	testkit.Check(t, err)
	testkit.Check(t, checkBinary(self))
	for want, binary := range map[string][]byte{
		"it is not a Go program": []byte("#!/bin/sh\n"),
		"it does not speak":      bytes.ReplaceAll(self, []byte(wire.Protocol), bytes.ToUpper([]byte(wire.Protocol))),
		"it is a build of":       bytes.ReplaceAll(self, []byte("path\tgithub"), []byte("path\tgitlab")),
	} {
		if err := checkBinary(binary); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestADynamicBinaryIsNotSentToOtherMachines(t *testing.T) {
	for master, want := range map[string]bool{
		"yarn": true, "k8s://cluster": true, "spark://master:7077": true,
		"local[2]": false, "spark://127.0.0.1:7077": false, "spark://localhost:7077": false, "": false,
	} {
		if isRemote(master) != want {
			t.Errorf("%q is remote: got %v", master, !want)
		}
	}
	if runtime.GOOS != "linux" {
		return
	}
	java, err := exec.LookPath("java") // It is always linked to the C library.
	if err != nil {
		testkit.Skip(t, "this test needs Java")
	}
	dynamic, err := os.ReadFile(java)
	testkit.Check(t, err)
	if !isDynamic(dynamic) {
		t.Errorf("%s was taken for a static binary", java)
	}
}

func TestATasksRangesAreJoined(t *testing.T) {
	reads := func(partition int) []engine.FileRange {
		path := []string{"hdfs:/a", "hdfs:/a", "hdfs:/a", "/local", "hdfs:/b"}[partition]
		return []engine.FileRange{{Path: path, Start: int64(10 * partition), End: int64(10*partition + 10)}}
	}
	want := []engine.FileRange{{Path: "hdfs:/a", Start: 10, End: 30}, {Path: "hdfs:/b", Start: 40, End: 50}}
	if got := remoteRanges(reads, engine.Range{Start: 1, End: 5}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
