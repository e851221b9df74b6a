//go:build unix

package stream_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/stream"
	"github.com/quarry/quarry/table"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

type outcome struct {
	Text     string
	Counters map[string]map[string]int64
	Bad      int64
}

func saved(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	testkit.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func run(ctx context.Context, session *mr.Session, options stream.Options, paths ...string) (outcome, error) {
	in, err := table.OpenText(ctx, session, paths, table.Options{})
	if err != nil {
		return outcome{}, err
	}
	result, err := stream.Run(ctx, in, options)
	if err != nil {
		return outcome{}, err
	}
	var text strings.Builder
	err = result.Lines.Each(ctx, func(chunks []table.Chunk) error {
		for _, c := range chunks {
			text.Write(c.Bytes)
		}
		return nil
	})
	return outcome{text.String(), result.Counters, result.BadCounters}, err
}

func everywhere(t *testing.T, options stream.Options, paths ...string) outcome {
	t.Helper()
	return mrtest.Same(t, func(session *mr.Session) (outcome, error) { return run(t.Context(), session, options, paths...) })
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%.2000s", diff)
	}
}

func keyOf(line string) string {
	key, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
	return key
}

func TestAReducerGetsAStableSortByKey(t *testing.T) {
	threshold.Shrink(t)
	random := rand.New(rand.NewPCG(1, 1))
	keys := []string{"", "a", "a b", "a\x01", "B", "é", "long common start 1", "long common start 02", "10", "9"}
	var lines []string
	for i := range 400 {
		lines = append(lines, keys[random.IntN(len(keys))]+[]string{"", "\t", fmt.Sprint("\t", i), fmt.Sprint("\tx\t", -i)}[random.IntN(4)]+"\n")
	}
	text := strings.Join(lines, "")
	path := saved(t, "a.txt", text)
	equal(t, everywhere(t, stream.Options{Mapper: "cat", MapOnly: true}, path).Text, text)
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(keyOf(a), keyOf(b)) })
	for _, options := range []stream.Options{{}, {Mapper: "cat", Reducer: "cat"}} {
		equal(t, everywhere(t, options, path).Text, strings.Join(lines, ""))
	}
	shared := everywhere(t, stream.Options{Reducer: "cut -f 1 | uniq", Reducers: 3}, path).Text
	equal(t, slices.Sorted(strings.SplitSeq(strings.TrimSuffix(shared, "\n"), "\n")), slices.Sorted(slices.Values(keys)))
}

func TestShippedProgramsCombineAndCount(t *testing.T) {
	threshold.Shrink(t)
	sum, err := os.ReadFile("../examples/stream/sum.awk")
	testkit.Check(t, err)
	const mapper = `#!/bin/sh
awk '{ for (i = 1; i <= NF; i++) print $i "\t1"; print "reporter:counter:text,lines,1" > "/dev/stderr" }'
echo reporter:status:done >&2`
	options := stream.Options{
		Mapper: "map.sh", Combiner: "awk -f lib/sum.awk", Reducer: "awk -f lib/sum.awk; echo reporter:counter:text,lines,-2 >&2; echo reporter:counter:x,1 >&2",
		Files: []stream.File{{Name: "map.sh", Contents: []byte(mapper)}, {Name: "lib/sum.awk", Contents: sum}},
	}
	got := everywhere(t, options, saved(t, "a.txt", strings.Repeat("slate flint slate\r\n", 20)), saved(t, "b.txt", "1 1.0 flint"))
	equal(t, got, outcome{"1\t1\n1.0\t1\nflint\t21\nslate\t40\n", map[string]map[string]int64{"text": {"lines": 19}}, 1})
}

func TestNamesAndDataAreNeverCode(t *testing.T) {
	t.Chdir(t.TempDir())
	const name, line = "$(touch made) `touch made` '; touch made; '.txt", "$(touch made)"
	first, second := saved(t, name, line+"\n"), saved(t, "b.txt", "b\n")
	got := everywhere(t, stream.Options{Mapper: `printf '%s ' "$mapreduce_map_input_file"; cat`, MapOnly: true}, first, second)
	equal(t, got.Text, first+" "+line+"\n"+second+" b\n")
	if _, err := os.Stat("made"); err == nil {
		t.Error("a name was run")
	}
}

func TestAFailureGivesItsStatusAndLastWords(t *testing.T) {
	path := saved(t, "a.txt", strings.Repeat("some text\n", 50_000))
	const fails = "seq 100 >&2; printf 'no such stone' >&2; exit 7"
	const words = " ended with exit status 7: 96 | 97 | 98 | 99 | 100 | no such stone"
	for want, options := range map[string]stream.Options{
		"the mapper of " + path + words:                           {Mapper: fails},
		"the combiner" + words:                                    {Combiner: fails},
		"the reducer" + words:                                     {Reducer: "cat; " + fails},
		"the reducer ended with signal: killed, and said nothing": {Reducer: "kill -9 $$"},
	} {
		err := mrtest.SameError(t, func(session *mr.Session) error {
			_, err := run(t.Context(), session, options, path)
			return err
		})
		equal(t, err.Error(), want)
	}
}

func TestFloodedAndStalledPipesCauseNoDeadlock(t *testing.T) {
	const lines = 50_000
	path := saved(t, "a.txt", strings.Repeat("some text\n", lines))
	for mapper, want := range map[string]int{
		"seq 200000; cat":                     200_000 + lines,
		"head -c 3000000 /dev/zero >&2; cat":  lines,
		"head -n 1":                           1,
		"exec <&-; sleep 0.1; printf last":    1,
		"exec >&-; cat >/dev/null":            0,
		"sleep 600 & cat":                     lines,
		"head -c 300000 /dev/zero; echo; cat": 1 + lines,
	} {
		got, err := run(t.Context(), testkit.Session(t), stream.Options{Mapper: mapper, Reducer: "cat"}, path)
		if n := strings.Count(got.Text, "\n"); err != nil || n != want {
			t.Errorf("%s gives %d lines and %v, want %d", mapper, n, err, want)
		}
	}
	threshold.Shrink(t)
	if _, err := run(t.Context(), testkit.Session(t), stream.Options{Mapper: "cat /dev/zero"}, path); err == nil || !strings.Contains(err.Error(), "wrote a line of over") {
		t.Errorf("an endless line gives %v", err)
	}
}

// A named pipe ends when the last process that holds it does.
func TestNoProgramOutlivesACancelledRun(t *testing.T) {
	held := filepath.Join(t.TempDir(), "held")
	testkit.Check(t, syscall.Mkfifo(held, 0o600))
	t.Setenv("HELD", held)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		pipe, err := os.Open(held)
		if err == nil {
			defer pipe.Close()
			_, _ = pipe.Read(make([]byte, 1))
			cancel()
			_, err = io.ReadAll(pipe)
		}
		ended <- err
	}()
	options := stream.Options{Mapper: `trap '' INT TERM; exec 3>"$HELD"; sleep 600 & echo >&3; sleep 600`}
	if _, err := run(ctx, testkit.Session(t), options, saved(t, "a.txt", strings.Repeat("some text\n", 50_000))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	select {
	case err := <-ended:
		testkit.Check(t, err)
	case <-time.After(30 * time.Second):
		t.Error("a program is still running")
	}
}
