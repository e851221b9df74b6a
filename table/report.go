package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/quarry/quarry/mr"
)

// A Report says how an input was read.
type Report struct {
	// Description names the files and their format.
	Description string
	// Notes say what was assumed or left out, and Warnings what is in doubt.
	Notes, Warnings []string
	// Rows were used, and Skipped were left out as missing or bad.
	Rows, Skipped int64
}

// A counter is one of the things that tasks count in a reading.
type counter string

const (
	usedRows      counter = "used"
	missingRows   counter = "missing"
	badRows       counter = "bad"
	swallowedRows counter = "swallowed"
	totalRows     counter = "totals"
	headerRows    counter = "headers"
	newKeyRows    counter = "keys"
)

func (c counter) of(reading int64) string {
	return "table." + string(c) + "." + strconv.FormatInt(reading, 10)
}

func (c counter) add(t *mr.Task, reading int64, n int) {
	if n > 0 {
		t.Count(c.of(reading), int64(n))
	}
}

func (o *opened) report() Report {
	r := Report{Description: o.describe(), Notes: slices.Clone(o.notes), Warnings: slices.Clone(o.warnings)}
	for _, reading := range o.readings {
		count := func(c counter) int64 { return o.session.Counter(c.of(reading)) }
		missing, bad := count(missingRows), count(badRows)
		if r.Rows, r.Skipped = count(usedRows), missing+bad; r.Rows+r.Skipped == 0 {
			continue
		}
		if missing > 0 {
			r.Notes = append(r.Notes, "left out "+counted(missing, "row")+" with a missing value")
		}
		if bad > 0 {
			r.Notes = append(r.Notes, "left out "+counted(bad, "bad row"))
		}
		if n := count(swallowedRows); n > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf(
				"%s: read %s across several lines; if the quotes at either end are unrelated, the rows between them are lost",
				o.name(), counted(n, "quoted cell")))
		}
		if count(totalRows) > 0 {
			r.Warnings = append(r.Warnings, o.name()+": a row that starts with the word Total was read as data; if it sums the others, remove it")
		}
		if n := count(headerRows); n > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf(
				"%s: the header recurs in %s, read as data; if files were joined, give them as separate inputs", o.name(), counted(n, "row")))
		}
		if n := count(newKeyRows); n > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf(
				"%s: left out the keys of %s that the first rows do not have; to read them, put such a row first", o.name(), counted(n, "row")))
		}
		break
	}
	return r
}

func (o *opened) describe() string {
	parts := []string{o.layout}
	for _, f := range o.source.Files {
		for _, part := range []string{f.Compression, f.Encoding} {
			if part != "" && !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return fmt.Sprintf("%s (%s)", o.name(), strings.Join(parts, ", "))
}

// Report says how the table was read. Its counts are of the first Read whose rows a job has used.
func (in *Input) Report() Report {
	r := in.report()
	numbers := slices.ContainsFunc(in.requests, func(r Request) bool { return len(r.Numbers) > 0 })
	onlyIDs := len(in.requests) > 0 && !numbers && !in.requests[0].KeepMissing
	if onlyIDs && slices.ContainsFunc(in.requests[0].Text, func(column int) bool { return slices.Contains(in.idColumns, column) }) {
		r.Warnings = append(r.Warnings, in.idWarning)
	}
	var commas []string
	for _, c := range in.columns {
		if c.unit != "" && !onlyIDs {
			r.Warnings = append(r.Warnings, fmt.Sprintf(
				"column %q is text, but would be numeric without the currency sign or unit in values such as %s", c.Name, excerpt(c.unit)))
		}
		if c.Numeric && c.style.Comma && !c.style.Guessed && !onlyIDs {
			commas = append(commas, c.Name)
		}
	}
	if len(commas) > 0 && in.options.Decimal == "" {
		r.Notes = append(r.Notes, "read decimal commas in "+listed(commas))
	}
	return r
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// excerpt quotes the start of some text from a file, with control characters escaped.
func excerpt(text string) string {
	const most = 60
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return strconv.Quote(short) + "..."
	}
	return strconv.Quote(text)
}

// listed quotes the first few of some names.
func listed(names []string) string {
	const most = 12
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, excerpt(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}
