package frame

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
)

// runThen runs a command that writes a result of three rows and then calls finish.
func runThen(ctx context.Context, finish func() error, args ...string) error {
	return runWith(ctx, func(*Run) error { return finish() }, args...)
}

func runWith(ctx context.Context, finish func(*Run) error, args ...string) error {
	c := Command{Name: "test", NoInputs: true, Define: func(r *Run) func(context.Context) error {
		return func(ctx context.Context) error {
			fields := []table.Field{{Name: "n", Kind: table.Int}}
			result := table.NewResult(r.Session, fields, 3, func(i int, row *table.Row) { row.Int(int64(i)) })
			if err := r.WriteResult(ctx, result); err != nil {
				return err
			}
			return finish(r)
		}
	}}
	built := c.build(Environment{Stdout: io.Discard, Stderr: io.Discard, Open: openSession})
	built.SilenceErrors, built.SilenceUsage = true, true
	built.SetArgs(args)
	return built.ExecuteContext(ctx)
}

func TestALateFailureLeavesNoOutput(t *testing.T) {
	for message, finish := range map[string]func(interrupt func()) error{
		"refused":              func(func()) error { return errors.New("refused") },
		"internal error: oops": func(func()) error { panic("oops") },
		"interrupted":          func(interrupt func()) error { interrupt(); return nil },
	} {
		for _, output := range []string{"result.csv", "new/", "empty/"} {
			t.Chdir(t.TempDir())
			testkit.Check(t, os.Mkdir("empty", 0o700))
			ctx, interrupt := context.WithCancel(t.Context())
			err := runThen(ctx, func() error { return finish(interrupt) }, "-o", output, "--summary", "summary.json")
			interrupt()
			if err == nil || !strings.Contains(err.Error(), message) {
				t.Errorf("-o %s: got %v, want %q", output, err, message)
			}
			entries, _ := filepath.Glob("*")
			parts, _ := filepath.Glob("*/*")
			if len(entries) != 1 || entries[0] != "empty" || len(parts) > 0 {
				t.Errorf("-o %s, %s: the run left %v and %v", output, message, entries, parts)
			}
		}
	}
}

func TestTheOutputsFormat(t *testing.T) {
	for _, c := range []struct{ args, file, start string }{
		{"-o a.txt", "a.txt", "n\n0\n"},
		{"-o a.jsonl --output-format jsonl", "a.jsonl", `{"n":0}`},
		{"-o a.txt --output-format jsonl", "a.txt", `{"n":0}`},
		{"-o a --output-format jsonl", "a", `{"n":0}`},
		{"-o new/", "new/*.parquet", "PAR1"},
		{"-o empty", "empty/*.parquet", "PAR1"},
	} {
		t.Chdir(t.TempDir())
		testkit.Check(t, os.Mkdir("empty", 0o700))
		testkit.Check(t, runThen(t.Context(), func() error { return nil }, strings.Fields(c.args)...))
		files, _ := filepath.Glob(c.file)
		if len(files) == 0 {
			t.Fatalf("%s wrote no %s", c.args, c.file)
		}
		if got, _ := os.ReadFile(files[0]); !strings.HasPrefix(string(got), c.start) {
			t.Errorf("%s wrote %.20q, want it to start with %q", c.args, got, c.start)
		}
	}
}

func TestAnInterruptRemovesOnlyWhatWasWritten(t *testing.T) {
	for _, folder := range []string{"new/", "empty/"} {
		t.Chdir(t.TempDir())
		testkit.Check(t, os.Mkdir("empty", 0o700))
		ctx, interrupt := context.WithCancel(t.Context())
		err := runThen(ctx, func() error {
			interrupt()
			return os.WriteFile(folder+"part-notes.txt", []byte("mine"), 0o600)
		}, "-o", folder)
		if left, _ := filepath.Glob(folder + "*"); err == nil || len(left) != 1 || filepath.Base(left[0]) != "part-notes.txt" {
			t.Errorf("-o %s left %v, with the error %v", folder, left, err)
		}
	}
}

func TestAnInterruptAfterASaveSaysSo(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	err := runWith(ctx, func(r *Run) error {
		defer interrupt()
		return r.ChangeOwnFile(ctx, "the state has grown", func() error { return nil })
	})
	if err == nil || err.Error() != "interrupted; the state has grown all the same" {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatAppearsDuringTheWorkIsKept(t *testing.T) {
	t.Chdir(t.TempDir())
	err := runThen(t.Context(), func() error { return os.WriteFile("s.json", []byte("mine"), 0o600) }, "--summary", "s.json")
	if got, _ := os.ReadFile("s.json"); err == nil || string(got) != "mine" {
		t.Errorf("got %q, with the error %v", got, err)
	}
}
