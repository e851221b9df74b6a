package frame

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// A Summary is what a run tells a person on standard error, and a program through --summary.
type Summary struct {
	SummaryFile *Output
	Quiet       bool
	started     time.Time
	lines       []string
	warnings    []string
	facts       []fact
	guarded     int64
	factErr     error
	// closing adds what is known only once the result has been written.
	closing []func()
}

type fact struct {
	key   string
	value json.RawMessage
}

// Say adds a sentence to the summary.
func (r *Run) Say(format string, args ...any) {
	r.lines = append(r.lines, fmt.Sprintf(format, args...))
}

// Warn adds warnings, which --quiet keeps. They start in lower case and have no full stop.
func (r *Run) Warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.warnings, warning) {
			r.warnings = append(r.warnings, warning)
		}
	}
}

// PrintNow prints a warning now, before the long work that it is about.
func (r *Run) PrintNow(format string, args ...any) {
	r.progress.Above(func() { fmt.Fprintln(r.env.Stderr, table.Printable(fmt.Sprintf(format, args...))) })
}

// Record sets a key of the JSON summary. A value that is or holds a float that is not finite becomes null.
func Record[T any](r *Run, key string, value T) {
	encoded, err := json.Marshal(value)
	if _, notFinite := errors.AsType[*json.UnsupportedValueError](err); notFinite {
		encoded, err = []byte("null"), nil
	}
	if err != nil {
		r.factErr = cmp.Or(r.factErr, fmt.Errorf("summary key %s: %w", key, err))
	}
	r.facts = append(slices.DeleteFunc(r.facts, func(f fact) bool { return f.key == key }), fact{key, encoded})
}

// writeSummary completes the summary with what is common to all commands. A command's own keys win.
func (r *Run) writeSummary() error {
	for _, add := range r.closing {
		add()
	}
	own := r.facts
	r.facts = nil
	Record(r, "command", r.Command.Name)
	r.summariseInputs()
	if invalid := r.Session.Counter(words.InvalidCounter); invalid > 0 {
		r.Warn(fmt.Sprintf("the text has %s invalid in its encoding, and a word ended at each; that is UTF-8 unless --encoding names another", Count(invalid, "byte")))
	}
	for _, f := range own {
		Record(r, f.key, f.value)
	}
	if r.guarded > 0 {
		Record(r, "guarded_cells", r.guarded)
	}
	Record(r, "warnings", append([]string{}, r.warnings...))
	Record(r, "seconds", time.Since(r.started).Seconds())
	Record(r, "stages", append([]mr.StageStats{}, r.Session.Stages()...))
	if !r.SummaryFile.Wanted() {
		return nil
	}
	if r.factErr != nil {
		return r.factErr
	}
	var members []string
	for _, f := range r.facts {
		members = append(members, strconv.Quote(f.key)+":"+string(f.value))
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte("{"+strings.Join(members, ",")+"}\n"), "", "  "); err != nil {
		return err
	}
	_, err := indented.WriteTo(r.SummaryFile)
	return r.IgnoreClosedPipe(err)
}

func (r *Run) printSummary() {
	if !r.Quiet && !r.PipeClosed {
		for _, line := range r.lines {
			r.PrintNow("%s", line)
		}
	}
	for _, warning := range r.warnings {
		r.PrintNow("Warning: %s", warning)
	}
}

// Count returns a number with its noun, such as "1,204 rows".
func Count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// CountAre returns a number with its verb, such as "1 is" or "1,204 are".
func CountAre[N int | int64](n N) string {
	return humanize.Comma(int64(n)) + english.PluralWord(int(min(n, 2)), " is", " are")
}

// List joins names for a sentence, and shortens a long list.
func List(names []string) string {
	const most = 8
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), fmt.Sprintf("%d more", len(names)-most+1))
	}
	return english.WordSeries(names, "and")
}

// sentence gives a phrase a capital and a full stop.
func sentence(phrase string) string {
	if phrase == "" {
		return ""
	}
	if c := phrase[0]; 'a' <= c && c <= 'z' {
		phrase = strings.ToUpper(phrase[:1]) + phrase[1:]
	}
	return strings.TrimSuffix(phrase, ".") + "."
}

// SayWhyStopped records how a loop ended. Running out of passes is a warning unless the user set the limit.
func (r *Run) SayWhyStopped(iterations int, converged bool) {
	Record(r, "iterations", iterations)
	Record(r, "converged", converged)
	switch passes := Count(iterations, "pass"); {
	case converged:
		r.Say("Converged after %s.", passes)
	case r.Given("iterations"):
		r.Say("Stopped at the limit of %s.", passes)
	default:
		r.Warn("not converged after " + passes + "; --iterations allows more")
	}
}

// AfterResult defers add, which adds to the summary what is known only once the result has been written.
func (r *Run) AfterResult(add func()) { r.closing = append(r.closing, add) }

// Silent returns a copy of the run whose summary and report are thrown away.
func (r *Run) Silent() *Run {
	silent := *r
	silent.Summary = Summary{}
	silent.Reporting = Reporting{ReportFile: new(Output)}
	return &silent
}
