package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
)

// splitSize cuts even the small examples into several partitions.
const splitSize = "200"

// A scenario is command lines that run in turn, in a folder with the examples and its own files.
type scenario struct {
	name  string
	files map[string]string
	steps []step
}

type step struct {
	args  []string
	stdin string
	// check judges the outcome. The default is succeeds.
	check func(*testing.T, outcome)
}

// An outcome is all that a step shows the user.
type outcome struct {
	line           string
	status         int
	stdout, stderr string
	files          map[string]string
}

type transcript []outcome

// A sessionOpener starts the session for one step.
type sessionOpener func(*testing.T) (*mr.Session, error)

var shellWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// split cuts a command line into arguments, each of which may be in quotes.
func split(line string) []string {
	args := shellWord.FindAllString(line, -1)
	for i, arg := range args {
		if arg[0] == '\'' || arg[0] == '"' {
			args[i] = arg[1 : len(arg)-1]
		}
	}
	return args
}

// flag returns a flag's value, having added the flag if the step lacks it.
func (s *step) flag(name, otherwise string) string {
	if i := slices.Index(s.args, name); i >= 0 {
		return s.args[i+1]
	}
	s.args = append(s.args, name, otherwise)
	return otherwise
}

// withSplitSize returns a copy of the step, with --split-size if its command reads files.
func (s step) withSplitSize() step {
	s.args = slices.Clone(s.args)
	if !slices.ContainsFunc(frame.Commands(), func(c *frame.Command) bool { return c.Name == s.args[0] && c.NoInputs }) {
		s.flag("--split-size", splitSize)
	}
	return s
}

func (s scenario) run(t *testing.T, open sessionOpener) (outcomes transcript) {
	folder := t.TempDir()
	home := testkit.Root(t)
	testkit.Check(t, os.CopyFS(filepath.Join(folder, "examples"), os.DirFS(filepath.Join(home, "examples"))))
	t.Chdir(folder)
	defer t.Chdir(home)
	for name, contents := range s.files {
		testkit.Check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		testkit.Check(t, os.WriteFile(name, []byte(contents), 0o600))
	}
	for _, step := range s.steps {
		step = step.withSplitSize()
		var stdout, stderr strings.Builder
		status := frame.Execute(t.Context(), step.args, frame.Environment{
			Stdin: strings.NewReader(step.stdin), Stdout: &stdout, Stderr: &stderr,
			Open: func(context.Context, *mrflag.Config) (*mr.Session, error) { return open(t) },
		})
		outcomes = append(outcomes, outcome{strings.Join(step.args, " "), status, stdout.String(), stderr.String(), writtenFiles(t)})
	}
	return outcomes
}

// writtenFiles returns the files in the working folder. Of a report or a summary, which hold timings, it gives only the name.
func writtenFiles(t *testing.T) map[string]string {
	files := map[string]string{}
	testkit.Check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if path == "examples" {
			return filepath.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		contents, err := os.ReadFile(path)
		if extension := filepath.Ext(path); extension == ".html" || extension == ".json" {
			contents = nil
		}
		files[path] = string(contents)
		return err
	}))
	return files
}

func (s scenario) check(t *testing.T, outcomes transcript) {
	for i, step := range s.steps {
		if step.check == nil {
			step.check = succeeds
		}
		step.check(t, outcomes[i])
	}
}

// compare reports the first step that differs, since the later ones may follow from it.
func (want transcript) compare(t *testing.T, how string, got transcript) {
	t.Helper()
	for i := range want {
		if diff := cmp.Diff(want[i], got[i], cmp.AllowUnexported(outcome{})); diff != "" {
			t.Errorf("quarry %s differs with 1 worker (-) and %s (+):\n%.3000s", want[i].line, how, diff)
			return
		}
	}
}
