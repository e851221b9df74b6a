package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
)

func init() {
	register(command{
		name:    "kmeans",
		group:   clustering,
		frugal:  true,
		meaning: "Split rows into k groups around their means",
		about: `Finds k centres that make the SSE, the sum of each row's squared distance to the nearest,
small. Several starts are tried and the best is kept. The result has cluster, size, and the
centre in the input's columns and units. Use --scale when the columns' units differ.

With a range such as -k 2..12, the k with the highest silhouette is kept. A wide LIBSVM
table stays sparse; past 10,000 columns each centre is a list of index:value.`,
		memory: "the centres, and a sample of up to 16,384 rows or 32 for each cluster.",
		examples: []string{
			"quarry kmeans examples/stones.csv -k 3 --scale --model kmeans.model",
			"quarry predict examples/stones.csv --model kmeans.model --top 5",
			"quarry kmeans examples/finds.csv -k 2..8",
		},
		define: defineKMeans,
	})
}

var kmeansModel = registerModel("kmeans", predictNearest)

func defineKMeans(r *run) func(context.Context) error {
	options := cluster.KMeansOptions{Iterations: cluster.DefaultKMeansIterations, Tolerance: cluster.DefaultKMeansTolerance}
	var k [2]int
	parsedFlag(r.flags, &k, "k", "make `N` clusters, or try each number in a range such as 2..12", parseRange)
	start := r.inputFlag("init", "the `START`: kmeans++ (the default), random, canopy, or a file of centres")
	intFlag(r.flags, &options.Restarts, "restarts", 1, "try `N` starts (default: from 32 on a small table down to 2)")
	r.loopFlags(&options.Iterations, &options.Tolerance, "the share of the SSE that moving the centres saves")
	flags := r.pointFlags(&options.Scale, &options.Seed, listedWidth)
	r.thresholdFlags(&options.Canopy, "with --init canopy, ")
	return func(ctx context.Context) error {
		options.K, options.MaxK = k[0], k[1]
		file, err := r.chooseStart(&options, *start)
		if err != nil {
			return err
		}
		data, err := flags.read(ctx, r)
		if err == nil && file != "" {
			options.Centres, err = r.readStart(ctx, file, data)
		}
		if err != nil {
			return err
		}
		found, err := cluster.KMeans(ctx, data, options)
		if err != nil {
			return err
		}
		r.sayKMeans(found, r.rowsRead())
		if err := r.illustrate(func(page *report.Page) error { return drawKMeans(ctx, page, data, found) }); err != nil {
			return err
		}
		if err := kmeansModel.keep(ctx, r, flags.keep, &found.Model); err != nil {
			return err
		}
		return r.emitClusters(ctx, &found.Clustering, data)
	}
}

// parseRange reads N as {N, 0}, and LOW..HIGH.
func parseRange(text string) (k [2]int, err error) {
	low, high, isRange := strings.Cut(text, "..")
	if k[0], err = strconv.Atoi(low); err == nil && isRange {
		k[1], err = strconv.Atoi(high)
	}
	if err != nil || k[0] < 1 || isRange && k[1] < k[0] {
		return k, errors.New("want a whole number of at least 1, or a rising range such as 2..12")
	}
	return k, nil
}

// chooseStart checks the flags that go with --init, and returns the file that it names, if any.
func (r *run) chooseStart(options *cluster.KMeansOptions, start string) (file string, err error) {
	switch options.Init = cluster.Init(strings.ToLower(start)); options.Init {
	case "", cluster.InitPlusPlus, cluster.InitRandom:
		err = r.require("k")
	case cluster.InitCanopy:
		if r.given("k") {
			r.warn("-k is not used: --init canopy makes one cluster for each canopy")
		}
		options.K, options.MaxK = 0, 0
		return "", checkThresholds(options.Canopy)
	default:
		if file, options.Init = start, ""; options.MaxK != 0 {
			err = usagef("--init %s fixes k, so -k cannot be a range", file)
		}
	}
	if slices.ContainsFunc([]string{"t1", "t2", "distance"}, r.given) {
		err = usagef("--t1, --t2 and --distance need --init canopy")
	}
	return file, err
}

func (r *run) sayKMeans(found *cluster.KMeansResult, rows int64) {
	if found.Canopies != nil {
		r.sayCanopies(found.Canopies)
	}
	for _, tried := range found.Candidates {
		record(r, "candidates", found.Candidates)
		verdict := ""
		if tried.K == found.K() {
			verdict = ", the highest"
		}
		r.say("  k = %d: SSE %.9g, silhouette %.3f%s.", tried.K, tried.SSE, tried.Silhouette, verdict)
	}
	r.sayStarts(found.Starts, found.Sampled, rows)
	r.sayWhyStopped(found.Iterations, found.Converged)
	record(r, "k", found.K())
	record(r, "sse", found.SSE)
	explained := ""
	if found.TotalSS > found.SSE {
		explained = fmt.Sprintf(", explaining %.1f%% of the variance", 100-100*found.SSE/found.TotalSS)
	}
	r.find("Made %s%s.", count(found.K(), "cluster"), explained)
	r.say("The SSE is %.9g.", found.SSE)
}
