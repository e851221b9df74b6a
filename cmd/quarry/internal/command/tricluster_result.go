package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/tricluster"
)

// longListing is the size of table that is announced before it is written.
const longListing = 1e9

// tupleNouns returns what a row and a cluster are called.
func tupleNouns(arity int) (tuple, cluster string) {
	switch arity {
	case 2:
		return "pair", "bicluster"
	case 3:
		return "triple", "tricluster"
	}
	return "tuple", "cluster"
}

func (t *triclusterRun) summarise(ctx context.Context, found *tricluster.Result) error {
	frame.Record(t.Run, "columns", found.Columns)
	frame.Record(t.Run, "triples", found.Tuples)
	frame.Record(t.Run, "sizes", found.Sizes)
	frame.Record(t.Run, "triclusters", found.Count)
	tuple, cluster := tupleNouns(len(found.Columns))
	sizes := make([]string, len(found.Sizes))
	for i, size := range found.Sizes {
		sizes[i] = fmt.Sprintf("%s (%s)", found.Columns[i], humanize.Comma(int64(size)))
	}
	t.Say("Used %s of %s.", frame.Count(found.Tuples, "distinct "+tuple), strings.Join(sizes, " × "))
	outcome := "Found " + frame.Count(found.Count, cluster)
	if t.Given("min-density") || t.Given("min-size") || t.Given("containing") {
		outcome = "The filters kept " + frame.Count(found.Count, cluster)
	}
	if t.search.Refine {
		outcome = "Refining the picks gave " + frame.Count(found.Count, cluster)
	}
	frame.Record[*float64](t.Run, "mean_density", nil)
	if !t.search.SkipDensity && found.Count > 0 {
		frame.Record(t.Run, "mean_density", found.MeanDensity)
		outcome += fmt.Sprintf(", of mean density %.3g", found.MeanDensity)
	}
	t.SayFinding("%s.", outcome)
	t.summarisePicks(found)
	t.warnOfAbsent(found)
	if !t.quality {
		return nil
	}
	return t.summariseQuality(ctx, found)
}

func (t *triclusterRun) summarisePicks(found *tricluster.Result) {
	if t.search.Pick == 0 {
		frame.Record[*float64](t.Run, "picked_coverage", nil)
		return
	}
	frame.Record(t.Run, "picked", found.Picked)
	frame.Record(t.Run, "picked_coverage", found.PickedCoverage)
	if found.Picked > 0 && t.suggest == 0 {
		tuple, _ := tupleNouns(len(found.Columns))
		t.Say("%.3g%% of the %ss lie in the %s at the top.", 100*found.PickedCoverage, tuple, frame.Count(found.Picked, "pick"))
	}
}

func (t *triclusterRun) summariseQuality(ctx context.Context, found *tricluster.Result) error {
	coverage, err := found.Coverage(ctx)
	if err != nil {
		return err
	}
	diversity, err := found.Diversity(ctx, t.seed)
	if err != nil {
		return err
	}
	frame.Record(t.Run, "coverage", coverage)
	frame.Record(t.Run, "diversity", diversity.Value)
	frame.Record(t.Run, "diversity_sampled_pairs", diversity.SampledPairs)
	frame.Record(t.Run, "diversity_error", diversity.Error)
	t.Say("Coverage is %.6g and diversity %.6g.", coverage, diversity.Value)
	if diversity.SampledPairs > 0 {
		t.Say("Diversity was sampled from %s, and is within %.2g with 95%% confidence.", frame.Count(diversity.SampledPairs, "pair"), diversity.Error)
	}
	return nil
}

func (t *triclusterRun) write(ctx context.Context, found *tricluster.Result) error {
	if t.suggest > 0 {
		return t.writeSuggestions(ctx, found)
	}
	top := t.RowsWanted()
	if !t.sets.Wanted() {
		listing, err := found.Table(ctx, top)
		if err != nil {
			return err
		}
		if listing.Bytes > longListing {
			t.PrintNow("Warning: the listing is about %s as text; --sets FILE writes each set once, and --top N keeps the first rows",
				humanize.Bytes(uint64(listing.Bytes)))
		}
		return t.WriteResult(ctx, listing.Result)
	}
	if !t.Given("top") {
		top = -1 // A terminal shows only some rows, but the file is for them all.
	}
	rows, sets, err := found.SplitTable(ctx, top)
	if err != nil {
		return err
	}
	if err := t.WriteTable(ctx, t.sets, sets); err != nil {
		return err
	}
	return t.WriteResult(ctx, rows)
}
