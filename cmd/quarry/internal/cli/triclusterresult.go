package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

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
	record(t.run, "columns", found.Columns)
	record(t.run, "triples", found.Tuples)
	record(t.run, "sizes", found.Sizes)
	record(t.run, "triclusters", found.Count)
	tuple, cluster := tupleNouns(len(found.Columns))
	sizes := make([]string, len(found.Sizes))
	for i, size := range found.Sizes {
		sizes[i] = fmt.Sprintf("%s (%s)", found.Columns[i], humanize.Comma(int64(size)))
	}
	t.say("Used %s of %s.", count(found.Tuples, "distinct "+tuple), strings.Join(sizes, " × "))
	outcome := "Found " + count(found.Count, cluster)
	if t.given("min-density") || t.given("min-size") {
		outcome = "The filters kept " + count(found.Count, cluster)
	}
	if record[*float64](t.run, "mean_density", nil); !t.search.SkipDensity && found.Count > 0 {
		record(t.run, "mean_density", found.MeanDensity)
		outcome += fmt.Sprintf(", of mean density %.3g", found.MeanDensity)
	}
	if t.find("%s.", outcome); !t.quality {
		return nil
	}

	coverage, err := found.Coverage(ctx)
	if err != nil {
		return err
	}
	diversity, err := found.Diversity(ctx, t.seed)
	if err != nil {
		return err
	}
	record(t.run, "coverage", coverage)
	record(t.run, "diversity", diversity.Value)
	record(t.run, "diversity_sampled_pairs", diversity.SampledPairs)
	record(t.run, "diversity_error", diversity.Error)
	if t.say("Coverage is %.6g and diversity %.6g.", coverage, diversity.Value); diversity.SampledPairs > 0 {
		t.say("Diversity was sampled from %s, and is within %.2g with 95%% confidence.", count(diversity.SampledPairs, "pair"), diversity.Error)
	}
	return nil
}

func (t *triclusterRun) write(ctx context.Context, found *tricluster.Result) error {
	top := t.rowsWanted()
	if !t.sets.wanted() {
		listing, err := found.Table(ctx, top)
		if err != nil {
			return err
		}
		if listing.Bytes > longListing {
			t.announce("Warning: the listing is about %s as text; --sets FILE writes each set once, and --top N keeps the first rows",
				humanize.Bytes(uint64(listing.Bytes)))
		}
		return t.emit(ctx, listing.Result)
	}
	if !t.given("top") {
		top = -1 // A terminal shows only some rows, but the file is for them all.
	}
	rows, sets, err := found.SplitTable(ctx, top)
	if err != nil {
		return err
	}
	if err := t.writeTable(ctx, t.sets, sets); err != nil {
		return err
	}
	return t.emit(ctx, rows)
}
