package frame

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

// Reporting is the part of a run that concerns --report.
type Reporting struct {
	// ReportFile is --report, and Page is what will be written to it.
	ReportFile *Output
	Page       report.Page
	// Listing is the result's table on the page. If it is nil, WriteResult takes the result's first rows.
	Listing *report.Table
	// fromListing holds the functions given to DrawFromListing.
	fromListing []func(report.Table)
	memory      *report.MemoryTrace
}

// SayFinding adds the sentence that says what was found, with which the report opens.
func (r *Run) SayFinding(format string, args ...any) {
	r.Page.Finding = fmt.Sprintf(format, args...)
	r.Say("%s", r.Page.Finding)
}

// Draw calls draw, which adds the command's figures, if a report is wanted.
func (r *Run) Draw(draw func(page *report.Page) error) error {
	if !r.ReportFile.Wanted() {
		return nil
	}
	return draw(&r.Page)
}

// DrawFromListing defers draw, which adds figures of the result's first rows, until a report is written.
func (r *Run) DrawFromListing(draw func(listing report.Table)) {
	r.fromListing = append(r.fromListing, draw)
}

// DrawBars adds a figure of the result's first rows, with one field as the labels and another as the values.
func (r *Run) DrawBars(title, labels, values string) {
	r.DrawFromListing(func(listing report.Table) { r.Page.Add(title, "", listing.Bars(labels, values)) })
}

// ListedRows is how many rows a page is given. One more than it lists shows whether there are more.
const ListedRows = report.TableRows + 1

// ListFirstRows gives the page the first rows of a result.
func (r *Run) ListFirstRows(ctx context.Context, result table.Result) error {
	rows, err := result.First(ctx, ListedRows)
	r.Listing = &report.Table{Fields: result.Fields, Rows: rows}
	return err
}

func (r *Run) writeReport() error {
	if !r.ReportFile.Wanted() {
		return nil
	}
	p := &r.Page
	p.Title = strings.Join(append([]string{"quarry", r.Command.Name}, redacted(r.Inputs)...), " ")
	p.Finding = cmp.Or(p.Finding, r.Command.Short+".")
	p.Warnings = r.warnings
	for _, line := range r.lines {
		if line != p.Finding && !strings.HasPrefix(line, " ") { // An indented line is a detail that a figure shows.
			p.Notes = append(p.Notes, line)
		}
	}
	if r.Listing != nil {
		for _, add := range r.fromListing {
			add(*r.Listing)
		}
		p.Add("The result", "", r.Listing)
	}
	p.Run = report.Run{
		Command: shellLine(append([]string{"quarry"}, redacted(r.env.args)...)),
		Seconds: time.Since(r.started).Seconds(),
		Stages:  r.Session.Stages(),
		Memory:  r.memory.Stop(),
	}
	r.Say("Wrote the report to %s.", r.ReportFile.Path)
	return r.IgnoreClosedPipe(p.Write(r.ReportFile))
}

// redacted hides Spark properties' values and the passwords in URIs, since a report gets passed around.
func redacted(args []string) []string {
	password := regexp.MustCompile(`(://[^/:@]*:)[^/]*@`)
	hidden := make([]string, len(args))
	for i, arg := range args {
		hidden[i] = password.ReplaceAllString(arg, "$1…@")
		property, joined := strings.CutPrefix(arg, "--spark-conf=")
		if joined || i > 0 && args[i-1] == "--spark-conf" {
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
