package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

// findMembers reads --containing. What stands before an = is a column only if there is one of that name.
func (t *triclusterRun) findMembers(columns []string) {
	for _, text := range t.containing {
		member := tricluster.Member{Value: text}
		if column, value, found := strings.Cut(text, "="); found && column != "" {
			if inColumn := (tricluster.Member{Column: column, Value: value}); len(inColumn.Axes(columns)) > 0 {
				member = inColumn
			}
		}
		t.search.Containing = append(t.search.Containing, member)
	}
}

func (t *triclusterRun) warnOfAbsent(found *tricluster.Result) {
	tuple, _ := tupleNouns(len(found.Columns))
	for _, m := range found.Absent {
		switch {
		case m.Column != "":
			t.Warn(fmt.Sprintf("--containing: no %s has the %s %q", tuple, m.Column, m.Value))
		case strings.Contains(m.Value, "="):
			t.Warn(fmt.Sprintf("--containing: no %s has the value %q, and the columns are %s", tuple, m.Value, frame.List(found.Columns)))
		default:
			t.Warn(fmt.Sprintf("--containing: no %s has the value %q", tuple, m.Value))
		}
	}
}

// openTest finds the given columns in the file of --test: by name, or by position if either side has no header.
func (t *triclusterRun) openTest(ctx context.Context, names []string) error {
	if *t.test == "" {
		return nil
	}
	in, err := t.OpenOther(ctx, []string{*t.test}, t.ReadOptions(ownNames(names)...))
	if err != nil {
		return err
	}
	columns, err := in.Match(names)
	if err != nil {
		all := make([]int, len(in.Columns()))
		for i := range all {
			all[i] = i
		}
		switch {
		case hasHeader(names) && hasHeader(frame.ColumnNames(in, all)):
			return err
		case t.Table != nil && len(all) == len(t.Table.Columns()):
			columns, err = t.positions, nil
		case len(all) == len(names):
			columns, err = all, nil
		}
		if err != nil {
			return err
		}
	}
	t.heldOut, err = in.Read(ctx, table.Request{Text: columns, Unnumbered: true})
	return err
}

func (t *triclusterRun) summariseTest(ctx context.Context, found *tricluster.Result) error {
	if *t.test == "" {
		return nil
	}
	scores, err := found.Test(ctx, t.heldOut)
	if err != nil {
		return fmt.Errorf("--test %s: %w", *t.test, err)
	}
	frame.Record(t.Run, "test", scores)
	tuple, _ := tupleNouns(len(found.Columns))
	if scores.Known > 0 {
		t.Warn(fmt.Sprintf("the test leaves out %s of %s that the input also has", frame.Count(scores.Known, tuple), *t.test))
	}
	t.Say("On %s, suggestions have a mean reciprocal rank of %.3f, and %.1f%% rank in the first ten; popularity has %.3f.",
		frame.Count(scores.Tuples, "held-back "+tuple), scores.MRR, 100*scores.HitsAt10, scores.BaselineMRR)
	if scores.BaselineMRR > scores.MRR {
		t.Warn(fmt.Sprintf("popularity wins on this data, by %.3f to %.3f: the commonest values are better guesses than the suggestions", scores.BaselineMRR, scores.MRR))
	}
	return nil
}

func (t *triclusterRun) writeSuggestions(ctx context.Context, found *tricluster.Result) error {
	n := t.suggest
	if wanted := t.RowsWantedOrListed(); wanted >= 0 {
		n = min(n, wanted)
	}
	suggestions, err := found.Suggest(ctx, n)
	if err != nil {
		return err
	}
	return t.WriteResult(ctx, suggestions)
}
