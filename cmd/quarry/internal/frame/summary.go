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

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// A Summary is what a run tells a person on standard error, and a program through --summary.
type Summary struct {
	// SummaryFile is --summary, and Quiet is --quiet.
	SummaryFile *Output
	Quiet       bool

	started  time.Time
	lines    []string
	warnings []string
	// fields holds the members of the JSON summary, in order.
	fields []summaryField
	// encodeErr is the first failure to encode one of them.
	encodeErr error
	// guardedCells counts the cells that were escaped so that no spreadsheet runs them as formulas.
	guardedCells int64
	// afterResult holds the functions given to AfterResult.
	afterResult []func()
}

type summaryField struct {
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

// PrintNow prints a line on standard error at once, such as a warning of long work to come.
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
		r.encodeErr = cmp.Or(r.encodeErr, fmt.Errorf("summary key %s: %w", key, err))
	}
	r.fields = slices.DeleteFunc(r.fields, func(f summaryField) bool { return f.key == key })
	r.fields = append(r.fields, summaryField{key, encoded})
}

// writeSummary completes the summary with what is common to all commands. A command's own keys win.
func (r *Run) writeSummary() error {
	for _, add := range r.afterResult {
		add()
	}
	own := r.fields
	r.fields = nil
	Record(r, "command", r.Command.Name)
	r.summariseInputs()
	if invalid := r.Session.StageCounter(words.InvalidCounter); invalid > 0 {
		r.Warn(fmt.Sprintf("the text has %s invalid in its encoding, and a word ended at each; that is UTF-8 unless --encoding names another", Count(invalid, "byte")))
	}
	for _, f := range own {
		Record(r, f.key, f.value)
	}
	if r.guardedCells > 0 {
		Record(r, "guarded_cells", r.guardedCells)
	}
	Record(r, "warnings", append([]string{}, r.warnings...))
	Record(r, "seconds", time.Since(r.started).Seconds())
	Record(r, "stages", append([]mr.StageStats{}, r.Session.Stages()...))
	if !r.SummaryFile.Wanted() {
		return nil
	}
	if r.encodeErr != nil {
		return r.encodeErr
	}
	var members []string
	for _, f := range r.fields {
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

// SayWhyStopped records how a loop ended. Running out of passes is a warning unless the user set the limit.
func (r *Run) SayWhyStopped(iterations int, converged bool) {
	Record(r, "iterations", iterations)
	Record(r, "converged", converged)
	passes := Count(iterations, "pass")
	switch {
	case converged:
		r.Say("Converged after %s.", passes)
	case r.Given("iterations"):
		r.Say("Stopped at the limit of %s.", passes)
	default:
		r.Warn("not converged after " + passes + "; --iterations allows more")
	}
}

// AfterResult defers add, which adds to the summary what is known only once the result has been written.
func (r *Run) AfterResult(add func()) { r.afterResult = append(r.afterResult, add) }

// Silent returns a copy of the run whose summary and report are thrown away.
func (r *Run) Silent() *Run {
	silent := *r
	silent.Summary = Summary{}
	silent.Reporting = Reporting{ReportFile: new(Output)}
	return &silent
}
