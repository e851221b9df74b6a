package cli

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

func init() {
	register(command{
		name:    "tricluster",
		group:   patterns,
		meaning: "Find dense boxes in triples, such as users × tags × pages",
		about: `Each triple generates a tricluster: for each column, the set of values that occur
with the triple's other two. Equal triclusters are merged, and repeated triples
change nothing. --columns picks the columns, which can also be two, or more than three.

The result has the sets (extent, intent and modus, or set1, set2...), density,
covered (the triples inside), volume and generators (how many triples generate it).
Rows come by covered × density, falling, or by volume with --skip-density.`,
		memory: `the largest prime set, at 100 bytes a member or 200 with density, and with
--algorithm online all the triples. Density reads an index of about 50 bytes a
triple, which is a mapped file outside --memory.`,
		examples: []string{
			"quarry tricluster examples/tags.csv --min-size 2",
			"quarry tricluster examples/tags.csv --min-density 0.9 --quality --sets sets.csv -o triclusters.csv",
			"quarry tricluster examples/tags.csv --algorithm two-stage --group-by tag --reducers 4 --top 3",
			"quarry tricluster examples/tags.csv --state tags.state --top 1",
			"quarry tricluster examples/ratings.csv --value stars --delta 1 --generators --top 3",
		},
		inputsOptional: true,
		define:         defineTricluster,
	})
}

type triclusterRun struct {
	*run
	search         tricluster.Options
	state          string
	value, groupBy *string
	sets           *output
	quality        bool
	seed           uint64
}

func defineTricluster(r *run) func(context.Context) error {
	t, f := &triclusterRun{run: r, search: tricluster.Options{Algorithm: tricluster.Keys}}, r.flags
	parsedFlag(f, &t.search.MinDensity, "min-density", "keep triclusters at least this dense: a `SHARE` such as 0.5 or 2/3, compared exactly", parseDensity)
	f.Var(&parsedValue[[]int]{value: &t.search.MinSize, parse: parseLeastSizes}, "min-size", "keep those whose sets have at least `N` members, or N,N,N")
	f.BoolVar(&t.search.SkipDensity, "skip-density", false, "leave out density and covered, which take most of the time")
	f.BoolVar(&t.search.Generators, "generators", false, "also list the generating triples, as one list for each column")
	t.sets = r.tableFlag("sets", "write each distinct set once to `FILE`, and give its number in the result")
	f.BoolVar(&t.quality, "quality", false, "measure the coverage and the diversity of the kept triclusters")
	t.value = r.columnFlag("value", "the numeric `COLUMN` of many-valued data")
	floatFlag(f, &t.search.Delta, "delta", nonNegative, "keep in a set the members whose value is within `X` of the generating triple's")
	choiceFlag(f, &t.search.Algorithm, "algorithm", "the `PLAN`, which never changes the result", tricluster.Keys, tricluster.TwoStage, tricluster.OnePass)
	t.groupBy = r.columnFlag("group-by", "two-stage: the `COLUMN` whose hash picks a triple's reducer (default: the first)")
	intFlag(f, &t.search.Reducers, "reducers", 1, "two-stage: use `N` first reducers (default: by the input's size)")
	f.StringVar(&t.state, "state", "", "online: add the input, if any, to the triples kept in `FILE`, and report on them all")
	r.seedFlag(&t.seed)
	return t.work
}

// densityForm keeps out other bases, and exponents too large to work with.
var densityForm = regexp.MustCompile(`^\+?(\d*\.?\d*([eE][-+]?\d{1,3})?|(0|[1-9]\d*)/[1-9]\d*)$`)

func parseDensity(text string) (*big.Rat, error) {
	if densityForm.MatchString(text) {
		if density, ok := new(big.Rat).SetString(text); ok && density.Cmp(big.NewRat(1, 1)) <= 0 {
			return density, nil
		}
	}
	return nil, errors.New("want a decimal or a fraction from 0 to 1")
}

func parseLeastSizes(text string) (sizes []int, _ error) {
	for part := range strings.SplitSeq(text, ",") {
		size, err := strconv.Atoi(strings.TrimSpace(part))
		if err != nil || size < 0 {
			return nil, errors.New("want a whole number, or one for each column, as in 2,2,1")
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

func (t *triclusterRun) work(ctx context.Context) (err error) {
	if err := t.checkFlags(); err != nil {
		return err
	}
	var found *tricluster.Result
	if t.state != "" {
		found, err = t.findWithState(ctx)
	} else {
		var data table.Data
		if data, err = t.read(ctx, nil); err == nil {
			found, err = tricluster.Find(ctx, data, t.search)
		}
	}
	if err != nil {
		return err
	}
	defer found.Release()
	if err := t.summarise(ctx, found); err != nil {
		return err
	}
	if err := t.illustrate(func(page *report.Page) error { return t.draw(ctx, page, found) }); err != nil {
		return err
	}
	return t.write(ctx, found)
}

func (t *triclusterRun) checkFlags() error {
	splits := t.given("group-by") || t.given("reducers")
	if !t.given("algorithm") && t.state != "" {
		t.search.Algorithm = tricluster.OnePass
	} else if !t.given("algorithm") && splits {
		t.search.Algorithm = tricluster.TwoStage
	}
	switch {
	case t.given("state") && t.state == "":
		return usagef("--state needs the name of a file")
	case len(t.inputs) == 0 && t.state == "":
		return t.command.errMissingArgument()
	case t.state != "" && t.search.Algorithm != tricluster.OnePass:
		return usagef("--state is for --algorithm online, not %s", t.search.Algorithm)
	case (*t.value != "") != t.given("delta"):
		return usagef("--value COLUMN and --delta X go together")
	case *t.value != "" && t.search.Algorithm != tricluster.Keys:
		return usagef("--value is for the default algorithm, keys, not for %s", t.search.Algorithm)
	case t.search.Reducers > tricluster.MaxReducers:
		return usagef("--reducers can be at most %d", tricluster.MaxReducers)
	case t.search.SkipDensity && t.search.MinDensity != nil && t.search.MinDensity.Sign() > 0:
		return usagef("--min-density and --skip-density cannot be used together")
	case splits && t.search.Algorithm != tricluster.TwoStage:
		t.warn("--group-by and --reducers have no effect on --algorithm " + string(t.search.Algorithm))
	}
	return nil
}

// read reads the input. Earlier names the columns of the batches before it, if there were any.
func (t *triclusterRun) read(ctx context.Context, earlier []string) (table.Data, error) {
	in, err := t.openTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	value, err := findColumn(in, "value", *t.value)
	if err != nil {
		return table.Data{}, err
	}
	columns, err := t.tupleColumns(in, value, earlier)
	if err != nil {
		return table.Data{}, err
	}
	if err := t.checkSizes(len(columns)); err != nil {
		return table.Data{}, err
	}
	groupBy, err := findColumn(in, "group-by", *t.groupBy)
	if err != nil {
		return table.Data{}, err
	}
	if len(groupBy) > 0 {
		if t.search.GroupBy = slices.Index(columns, groupBy[0]); t.search.GroupBy < 0 {
			return table.Data{}, usagef("--group-by %s is not among the columns used: %s", *t.groupBy, listed(columnNames(in, columns)))
		}
	}
	return in.Read(ctx, table.Request{Text: columns, Numbers: value, Unnumbered: true})
}

func (t *triclusterRun) tupleColumns(in *table.Input, value []int, earlier []string) ([]int, error) {
	columns, err := t.chosenColumns(in, value...)
	if err != nil {
		return nil, err
	}
	if matched, _ := in.Match(earlier); earlier != nil && t.columns == "" && slices.Equal(slices.Sorted(slices.Values(matched)), columns) {
		return matched, nil // The state's columns, perhaps in another order.
	}
	names, source := columnNames(in, columns), in.Report().Description
	switch {
	case len(columns) > 3 && t.columns == "":
		return nil, usagef("%s has %d columns (%s); choose three, or any number from two, with --columns", source, len(columns), listed(names))
	case len(columns) < 2 && (t.columns != "" || t.ignore != "" || len(value) > 0):
		return nil, usagef("triclustering needs two or more columns, and the flags leave %d", len(columns))
	case len(columns) < 2:
		return nil, fmt.Errorf("%s has one column, and triclustering needs two or more; --delimiter says what separates them", source)
	case earlier != nil && len(columns) != len(earlier):
		return nil, fmt.Errorf("%s holds %d columns (%s), and the input gives %d; choose them with --columns", t.state, len(earlier), listed(earlier), len(columns))
	case earlier != nil && !slices.Equal(names, earlier):
		t.warn(fmt.Sprintf("the input's columns %s were added, by position, to the state's %s", listed(names), listed(earlier)))
	}
	return columns, nil
}

func (t *triclusterRun) checkSizes(arity int) error {
	if n := len(t.search.MinSize); n > 1 && n != arity {
		return usagef("--min-size has %d sizes for %d columns", n, arity)
	}
	return nil
}
