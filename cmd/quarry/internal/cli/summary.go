package cli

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

// A summary is what a run tells a person on standard error, and a program through --summary.
type summary struct {
	summaryFile *output
	quiet       bool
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

// say adds a sentence to the summary.
func (r *run) say(format string, args ...any) {
	r.lines = append(r.lines, fmt.Sprintf(format, args...))
}

// warn adds warnings, which --quiet keeps. They start in lower case and have no full stop.
func (r *run) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.warnings, warning) {
			r.warnings = append(r.warnings, warning)
		}
	}
}

// announce prints a warning now, before the long work that it is about.
func (r *run) announce(format string, args ...any) {
	r.progress.Above(func() { fmt.Fprintln(r.env.stderr, table.Printable(fmt.Sprintf(format, args...))) })
}

// record sets a key of the JSON summary. A value that is or holds a float that is not finite becomes null.
func record[T any](r *run, key string, value T) {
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
func (r *run) writeSummary() error {
	for _, add := range r.closing {
		add()
	}
	own := r.facts
	r.facts = nil
	record(r, "command", r.command.name)
	r.summariseInputs()
	if invalid := r.session.Counter(words.InvalidCounter); invalid > 0 {
		r.warn(fmt.Sprintf("the text has %s invalid in its encoding, and a word ended at each; that is UTF-8 unless --encoding names another", count(invalid, "byte")))
	}
	for _, f := range own {
		record(r, f.key, f.value)
	}
	if r.guarded > 0 {
		record(r, "guarded_cells", r.guarded)
	}
	record(r, "warnings", append([]string{}, r.warnings...))
	record(r, "seconds", time.Since(r.started).Seconds())
	record(r, "stages", append([]mr.StageStats{}, r.session.Stages()...))
	if !r.summaryFile.wanted() {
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
	_, err := indented.WriteTo(r.summaryFile)
	return r.unlessPipeClosed(err)
}

func (r *run) printSummary() {
	if !r.quiet && !r.pipeClosed {
		for _, line := range r.lines {
			r.announce("%s", line)
		}
	}
	for _, warning := range r.warnings {
		r.announce("Warning: %s", warning)
	}
}

// count returns a number with its noun, such as "1,204 rows".
func count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// countAre returns a number with its verb, such as "1 is" or "1,204 are".
func countAre[N int | int64](n N) string {
	return humanize.Comma(int64(n)) + english.PluralWord(int(min(n, 2)), " is", " are")
}

// listed joins names for a sentence, and shortens a long list.
func listed(names []string) string {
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

// sayWhyStopped records how a loop ended. Running out of passes is a warning unless the user set the limit.
func (r *run) sayWhyStopped(iterations int, converged bool) {
	record(r, "iterations", iterations)
	record(r, "converged", converged)
	switch passes := count(iterations, "pass"); {
	case converged:
		r.say("Converged after %s.", passes)
	case r.given("iterations"):
		r.say("Stopped at the limit of %s.", passes)
	default:
		r.warn("not converged after " + passes + "; --iterations allows more")
	}
}
