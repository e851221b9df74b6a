package command

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/generate"
	"github.com/quarry/quarry/table"
)

func init() {
	frame.Register(frame.Command{
		Name:             "generate",
		Group:            frame.GroupTools,
		Arguments:        "triples|points|graph|text",
		LeadingArguments: 1,
		NoInputs:         true,
		Short:            "Make seeded sample data",
		Long: `The same flags and seed give the same rows. Text is written as plain lines,
unless -o or --output-format names a table.

--context gives the three synthetic contexts of the MapReduce triclustering paper:
20,000 draws from 25 × 25 × 25, 100,000 draws from 50 × 50 × 50, and the full 100 × 100 × 100 cube.`,
		Memory: "the centres of the points.",
		Examples: []string{
			"quarry generate triples --context 1 -o triples.tsv",
			"quarry generate points --rows 1000 --dimensions 3 -k 4 -o points.parquet",
		},
		Define: defineGenerate,
	})
}

// sampleFlags lists the flags that each kind of data takes, beside --rows and --seed.
var sampleFlags = map[string][]string{
	"triples": {"sizes", "skew", "full", "context"},
	"points":  {"dimensions", "k", "spread", "labelled"},
	"graph":   {"nodes", "edges", "skew"},
	"text":    {"words", "vocabulary", "skew"},
}

// A generator is a run of generate, with its flags for every kind of data.
type generator struct {
	*frame.Run
	sample  generate.Sample
	skew    float64
	context int
	triples generate.Triples
	points  generate.Points
	graph   generate.Graph
	text    generate.Text
}

func defineGenerate(r *frame.Run) func(context.Context) error {
	g := generator{
		Run:     r,
		sample:  generate.Sample{Rows: 10_000},
		triples: generate.Triples{Sizes: [3]int{100, 100, 100}},
		points:  generate.Points{Dimensions: 2, Clusters: 5, Spread: 10},
		graph:   generate.Graph{Nodes: 1000},
		text:    generate.Text{Words: 20, Vocabulary: 10_000},
	}
	f := r.Flags
	frame.IntFlag(f, &g.sample.Rows, "rows", 0, "make `N` triples, points, edges or lines")
	frame.ParsedFlag(f, &g.triples.Sizes, "sizes", "triples: how many values each column has, as `N` or N,N,N", parseSizes)
	f.Lookup("sizes").DefValue = strconv.Itoa(g.triples.Sizes[0])
	f.BoolVar(&g.triples.Full, "full", false, "triples: make every combination once")
	frame.IntFlag(f, &g.context, "context", 1, "triples: make synthetic context `N`: 1, 2 or 3")
	frame.IntFlag(f, &g.points.Dimensions, "dimensions", 1, "points: make `N` columns")
	frame.IntFlag(f, &g.points.Clusters, "k", 1, "points: make `N` clusters")
	frame.FloatFlag(f, &g.points.Spread, "spread", frame.NonNegative, "points: the centres' deviation `X`; that of a cluster is 1")
	f.BoolVar(&g.points.Labelled, "labelled", false, "points: add a column that names the cluster")
	frame.IntFlag(f, &g.graph.Nodes, "nodes", 2, "graph: link `N` nodes")
	frame.IntFlag(f, &g.sample.Rows, "edges", 0, "graph: make `N` edges, as --rows does")
	frame.IntFlag(f, &g.text.Words, "words", 1, "text: put `N` words in a line")
	frame.IntFlag(f, &g.text.Vocabulary, "vocabulary", 1, "text: draw from `N` words")
	frame.FloatFlag(f, &g.skew, "skew", frame.NonNegative, "the Zipf exponent `X`; 0 is uniform (default 0 for triples, 1 for graph and text)")
	r.SeedFlag(&g.sample.Seed)
	r.PrintsLines = func() bool { return r.Arguments[0] == "text" }
	return func(ctx context.Context) error {
		result, err := g.table(r.Arguments[0])
		if err != nil {
			return err
		}
		frame.Record(r, "rows", g.sample.Rows)
		if r.ResultFile.IsLines {
			return r.WriteLines(ctx, generate.Lines(result))
		}
		return r.WriteResult(ctx, result)
	}
}

func (g *generator) table(kind string) (table.Result, error) {
	if err := g.checkFlags(kind); err != nil {
		return table.Result{}, err
	}
	if g.Given("top") {
		g.sample.Rows = min(g.sample.Rows, g.Top)
	}
	if !g.Given("skew") && kind != "triples" {
		g.skew = 1
	}
	switch kind {
	case "triples":
		g.triples.Sample, g.triples.Skew = g.sample, g.skew
		return g.triples.Table(g.Session), nil
	case "graph":
		g.graph.Sample, g.graph.Skew = g.sample, g.skew
		return g.graph.Table(g.Session), nil
	case "text":
		g.text.Sample, g.text.Skew = g.sample, g.skew
		return g.text.Table(g.Session)
	}
	g.points.Sample = g.sample
	return g.points.Table(g.Session)
}

// checkFlags refuses flags that do not go together, and sets the number of rows where --context or --full implies it.
func (g *generator) checkFlags(kind string) error {
	if sampleFlags[kind] == nil {
		return frame.Usagef("cannot make %q: choose triples, points, graph or text", kind)
	}
	for _, other := range []string{"triples", "points", "graph", "text"} {
		for _, name := range sampleFlags[other] {
			if g.Given(name) && !slices.Contains(sampleFlags[kind], name) {
				return frame.Usagef("%s does not apply to %s", frame.Dashed(name), kind)
			}
		}
	}
	cells := float64(g.triples.Sizes[0]) * float64(g.triples.Sizes[1]) * float64(g.triples.Sizes[2])
	switch {
	case g.context > len(generate.Contexts):
		return frame.Usagef("--context is 1, 2 or 3")
	case g.context > 0:
		g.triples = generate.Contexts[g.context-1]
		g.sample.Rows = g.triples.Rows
	case g.triples.Full && cells > math.MaxInt64/2:
		return frame.Usagef("--full: these sizes have too many combinations")
	case g.triples.Full:
		g.sample.Rows = int(cells)
	}
	return cmp.Or(g.Exclusive("rows", "edges", "full", "context"), g.Exclusive("context", "sizes"), g.Exclusive("context", "full", "skew"))
}

func parseSizes(text string) (sizes [3]int, err error) {
	errSizes := errors.New("want one whole number above 0, or three")
	parts := strings.Split(text, ",")
	if len(parts) != 1 && len(parts) != len(sizes) {
		return sizes, errSizes
	}
	for i := range sizes {
		sizes[i], err = strconv.Atoi(parts[i%len(parts)])
		if err != nil || sizes[i] < 1 {
			return sizes, errSizes
		}
	}
	return sizes, nil
}
