package frame

import (
	"context"
	"slices"
	"strings"

	"github.com/quarry/quarry/table"
)

// A MissingPolicy is a value of --missing.
type MissingPolicy string

// The policies. Without the flag there is none, and the command chooses.
const (
	Fill MissingPolicy = "fill"
	Drop MissingPolicy = "drop"
)

// MissingFlag declares --missing.
func (r *Run) MissingFlag() {
	ChoiceFlag(r.Flags, &r.Missing, "missing", "the `POLICY` for missing values; all but linreg fill by default", Fill, Drop)
}

func parseMarkers(text string) ([]string, error) {
	markers := strings.Split(text, ",")
	for i, marker := range markers {
		markers[i] = strings.TrimSpace(marker)
	}
	return markers, nil
}

// readFilled spares a complete table the pass that finds the means. If the first rows lack
// nothing, it expects that of the others too, and workAndFill starts again if that proves wrong.
func (r *Run) readFilled(ctx context.Context, in *table.Input, request table.Request) (table.Data, error) {
	if r.lateMissing || slices.ContainsFunc(request.Numbers, func(i int) bool { return in.Columns()[i].Incomplete }) {
		return in.ReadFilled(ctx, request)
	}
	request.Optional, request.StopAtMissing = request.Numbers, true
	return in.Read(ctx, request)
}

// workAndFill does a command's work, again if its first pass met a missing number. Nothing has been written by then.
func (r *Run) workAndFill(ctx context.Context, work func(context.Context) error) error {
	summary := r.Summary
	summary.fields = slices.Clone(summary.fields)
	err := work(ctx)
	// An error from another process keeps only its text.
	if err == nil || r.Table == nil || !strings.Contains(err.Error(), table.ErrMissingValue.Error()) {
		return err
	}
	r.Summary, r.reports, r.lateMissing = summary, r.reports[:1], true
	return work(ctx)
}

// recordMissing puts the missing cells of each column in the JSON summary.
func (r *Run) recordMissing(report table.Report) {
	if kept := slices.Concat(report.Filled, report.Blank); len(kept) > 0 {
		Record(r, "filled", kept)
	}
	if len(report.Lost) > 0 {
		Record(r, "skipped_for", report.Lost)
	}
}
