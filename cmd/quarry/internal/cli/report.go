package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/table"
)

// reporting is the part of a run that concerns --report.
type reporting struct {
	reportFile *output
	page       report.Page
	// listing is the result's table on the page. If it is nil, emit takes the result's first rows.
	listing *report.Table
	// fromListing adds the figures that are drawn from it.
	fromListing []func(report.Table)
	memory      *report.MemoryTrace
}

// find adds the sentence that says what was found, with which the report opens.
func (r *run) find(format string, args ...any) {
	r.page.Finding = fmt.Sprintf(format, args...)
	r.say("%s", r.page.Finding)
}

// illustrate calls draw, which adds the command's figures, if a report is wanted.
func (r *run) illustrate(draw func(page *report.Page) error) error {
	if !r.reportFile.wanted() {
		return nil
	}
	return draw(&r.page)
}

// barsOf adds a figure of the result's first rows, with one field as the labels and another as the values.
func (r *run) barsOf(title, labels, values string) {
	r.fromListing = append(r.fromListing, func(listing report.Table) { r.page.Add(title, "", listing.Bars(labels, values)) })
}

// listedRows is how many rows a page is given. One more than it lists shows whether there are more.
const listedRows = report.TableRows + 1

// listFirstRows gives the page the first rows of a result.
func (r *run) listFirstRows(ctx context.Context, result table.Result) error {
	rows, err := result.First(ctx, listedRows)
	r.listing = &report.Table{Fields: result.Fields, Rows: rows}
	return err
}

func (r *run) writeReport() error {
	if !r.reportFile.wanted() {
		return nil
	}
	p := &r.page
	p.Title = strings.Join(append([]string{"quarry", r.command.name}, redacted(r.inputs)...), " ")
	p.Finding, p.Warnings = cmp.Or(p.Finding, r.command.meaning+"."), r.warnings
	for _, line := range r.lines {
		if line != p.Finding && !strings.HasPrefix(line, " ") { // An indented line is a detail that a figure shows.
			p.Notes = append(p.Notes, line)
		}
	}
	if r.listing != nil {
		for _, add := range r.fromListing {
			add(*r.listing)
		}
		p.Add("The result", "", r.listing)
	}
	p.Run = report.Run{
		Command: shellLine(append([]string{"quarry"}, redacted(r.env.args)...)),
		Seconds: time.Since(r.started).Seconds(), Stages: r.session.Stages(), Memory: r.memory.Stop(),
	}
	r.say("Wrote the report to %s.", r.reportFile.path)
	return r.unlessPipeClosed(p.Write(r.reportFile))
}

// redacted hides Spark properties' values and the passwords in URIs, since a report gets passed around.
func redacted(args []string) []string {
	password, hidden := regexp.MustCompile(`(://[^/:@]*:)[^/]*@`), make([]string, len(args))
	for i, arg := range args {
		hidden[i] = password.ReplaceAllString(arg, "$1…@")
		if property, joined := strings.CutPrefix(arg, "--spark-conf="); joined || i > 0 && args[i-1] == "--spark-conf" {
			_, value, _ := strings.Cut(property, "=")
			hidden[i] = strings.TrimSuffix(arg, value) + "…"
		}
	}
	return hidden
}

// shellLine quotes words so that a POSIX shell would read them back.
func shellLine(words []string) string {
	plain := regexp.MustCompile(`^[\w./:=,@%+-]+$`)
	for i, word := range words {
		if !plain.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
