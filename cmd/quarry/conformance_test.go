package main

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/internal/sparktest"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/mr/mrtest"
)

// The conformance suite holds every registered command to the promises that all of them make.

func embedded(options local.Options) sessionOpener {
	return func(*testing.T) (*mr.Session, error) { return mr.Open(local.New(options)), nil }
}

var oneWorker = embedded(local.Options{Workers: 1})

func inChildProcess(*testing.T) (*mr.Session, error) {
	e, err := mrtest.NewEngine(local.Options{Workers: 2})
	return mr.Open(e), err
}

// TestConformanceWithTinyThresholds sends the small examples down the paths of large input.
func TestConformanceWithTinyThresholds(t *testing.T) {
	threshold.Shrink(t)
	TestConformance(t)
}

func TestConformance(t *testing.T) {
	for _, s := range scenarios(t) {
		t.Run(s.name, func(t *testing.T) {
			want := s.run(t, oneWorker)
			s.check(t, want)
			want.compare(t, "with 7 workers", s.run(t, embedded(local.Options{Workers: 7, Memory: 1 << 30})))
			want.compare(t, "with little memory", s.run(t, embedded(local.Options{Memory: engine.WorkerMemory})))
			want.compare(t, "in a child process", s.run(t, inChildProcess))
		})
	}
}

func onSpark(t *testing.T) (*mr.Session, error) { return sparktest.Session(t), nil }

var shortForm = []string{"tricluster", "kmeans", "wordcount", "folders", "streams", "bad row"}

func TestConformanceOnSpark(t *testing.T) {
	sparktest.Require(t)
	for _, s := range scenarios(t) {
		if testing.Short() && !slices.Contains(shortForm, s.name) {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			s.run(t, oneWorker).compare(t, "on Spark", s.run(t, onSpark))
		})
	}
}

// scenarios returns one for each command, and some for the ways in which any command reads and writes.
func scenarios(t *testing.T) (all []scenario) {
	for _, c := range frame.Commands() {
		all = append(all, scenarioOf(t, c))
	}
	return append(all,
		formatsScenario(t),
		scenario{name: "folders", steps: []step{
			{args: split("wordcount examples/notes.txt -o counts/")},
			{args: split("wordcount counts --text word -o again/ --output-format csv.gz")},
			{args: split("describe again")},
		}},
		scenario{name: "streams", steps: []step{
			{args: split("wordcount - -o counts.tsv.zst"), stdin: strings.Repeat("a stream of words\nin many parts\n", 100)},
			{args: split("describe counts.tsv.zst")},
		}},
		scenario{
			name:  "bad row",
			files: map[string]string{"bad.csv": "x,y\n" + strings.Repeat("1,2\n", 10_500) + strings.Repeat("3,four\n", 2000)},
			steps: []step{{args: split("pca bad.csv --split-size 4096"), check: failsWith(`bad.csv\b.*\b10502\b`)}},
		})
}

// scenarioOf runs a command's examples, and then one of them on an empty file. If the command
// has a model, that one also saves it, for predict to repeat its assignments.
func scenarioOf(t *testing.T, c *frame.Command) scenario {
	s := scenario{name: c.Name, files: map[string]string{}}
	for _, example := range c.Examples {
		s.steps = append(s.steps, step{args: split(strings.TrimPrefix(example, "quarry "))})
	}
	flags := c.Flags()
	chosen := slices.IndexFunc(s.steps, func(s step) bool {
		// With --folds, --assign has the predictions of other models than the saved one.
		return s.args[0] == c.Name && (!slices.Contains(s.args, "--folds") || flags.Lookup("assign") == nil) &&
			(flags.Lookup("label") == nil || slices.Contains(s.args, "--label"))
	})
	if chosen < 0 {
		t.Errorf("%s has no example, or none with --label", c.Name)
		return s
	}
	args := slices.Clone(s.steps[chosen].args)
	testkit.Check(t, flags.Parse(args[1:]))
	if flags.NArg() == c.LeadingArguments {
		return s // It reads no table.
	}
	input := flags.Arg(c.LeadingArguments)

	if flags.Lookup("assign") != nil {
		assigned := s.steps[chosen].flag("--assign", "assigned.csv")
		predict := []string{"predict", input, "--model", s.steps[chosen].flag("--model", "saved.model"), "-o", "predicted-" + assigned}
		s.steps = slices.Insert(s.steps, chosen+1, step{args: predict, check: func(t *testing.T, got outcome) {
			succeeds(t, got)
			predicted, given := got.files["predicted-"+assigned], got.files[assigned]
			if slices.Contains(args, "--holdout") {
				given = regexp.MustCompile(`(?m),(held_out|0|1)$`).ReplaceAllString(given, "")
			}
			if predicted != given || given == "" {
				t.Errorf("the saved model predicts\n%.300s\nbut --assign gave\n%.300s", predicted, given)
			}
		}})
	}

	blank := "blank" + path.Ext(input)
	s.files[blank] = ""
	args[slices.Index(args, input)] = blank
	s.steps = append(s.steps, step{args: args, check: explainsEmptiness})
	return s
}

func succeeds(t *testing.T, got outcome) {
	if got.status != 0 {
		t.Errorf("quarry %s: status %d: %s", got.line, got.status, got.stderr)
	}
}

func failsWith(pattern string) func(*testing.T, outcome) {
	return func(t *testing.T, got outcome) {
		if got.status == 0 || got.stdout != "" || strings.Count(got.stderr, "\n") != 1 || !regexp.MustCompile(pattern).MatchString(got.stderr) {
			t.Errorf("quarry %s: status %d and %q, want a failure in one line that matches %s", got.line, got.status, got.stderr, pattern)
		}
	}
}

// explainsEmptiness accepts a refusal, or a result without rows from a command for which that is the answer.
func explainsEmptiness(t *testing.T, got outcome) {
	const nothing = `(?i)\b(empty|no|nothing|0)\b`
	noMatch := got.status == 1 && strings.HasPrefix(got.line, "grep ")
	if got.status != 0 && !noMatch {
		failsWith(nothing)(t, got)
	} else if strings.Count(got.stdout, "\n") > 1 || !regexp.MustCompile(nothing).MatchString(got.stderr) {
		t.Errorf("quarry %s gives %q and says %q", got.line, got.stdout, got.stderr)
	}
}
