package spark

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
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
