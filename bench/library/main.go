// Library does the benchmark's jobs through the public packages alone, as a user's program
// would, so that they can be timed beside the command line.
//
//	go run ./bench/library [--spark MASTER] JOB FILE...
//
// A job has the name of its command, and the settings and files of its case in bench/cases.
// It prints a line of its answer, and then the seconds from the engine's start to that answer.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
)

// shown is how many rows of a long result are asked for.
const shown = 10

// seed is the command's default.
const seed = 1

type job struct {
	files string
	do    func(trial) (answer string)
}

var jobs = map[string]job{
	"tricluster":       {"TRIPLES", triclusters(false)},
	"tricluster-count": {"TRIPLES", triclusters(true)},
	"cocluster":        {"PAIRS", coclusters},
	"rules":            {"PAIRS", associationRules},
	"kmeans":           {"POINTS CENTRES", kmeans},
	"canopy":           {"POINTS", canopy},
	"gmm":              {"POINTS MEANS", gmm},
	"pca":              {"POINTS", pca},
	"ica":              {"POINTS", ica},
	"describe":         {"TABLE", describeTable},
	"knn":              {"LABELLED QUERIES", knn},
	"linreg":           {"LABELLED", linreg},
	"lwlr":             {"LABELLED QUERIES", lwlr},
	"logreg":           {"LABELLED MODEL-OUT", logreg},
	"svm":              {"LABELLED", svm},
	"recommend":        {"PAIRS", recommendations},
	"boost":            {"LABELLED", boosted},
	"mlp":              {"LABELLED", mlp},
	"bayes":            {"LABELS-AND-TEXT", bayes},
	"predict":          {"TABLE LOGREG-MODEL CSV-OUT", predict},
	"pagerank":         {"EDGES", pagerank},
	"components":       {"EDGES", components},
	"communities":      {"EDGES", communities},
	"degrees":          {"EDGES", degrees},
	"diameter":         {"EDGES", diameter},
	"backlinks":        {"EDGES", backlinks},
	"topics":           {"TEXT", topics},
	"wordcount":        {"TEXT", wordCount},
	"grep":             {"TEXT", grep},
	"stream":           {"TEXT", streamWords},
	"urls":             {"LOG", urls},
	"index":            {"TEXT INDEX-OUT", index},
	"search":           {"INDEX", search},
}

func main() {
	mr.Init()
	log.SetFlags(0)
	var config mrflag.Config
	config.Register(flag.CommandLine)
	flag.Parse()
	if err := run(context.Background(), &config, flag.Args(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config *mrflag.Config, args []string, out io.Writer) (err error) {
	if len(args) == 0 || jobs[args[0]].do == nil {
		return fmt.Errorf("usage: library [flags] JOB FILE..., where JOB is one of %v", slices.Sorted(maps.Keys(jobs)))
	}
	chosen, files := jobs[args[0]], args[1:]
	if len(files) != len(strings.Fields(chosen.files)) {
		return fmt.Errorf("usage: library [flags] %s %s", args[0], chosen.files)
	}
	session, err := config.Open(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	defer recoverFailure(&err)
	start := time.Now()
	answer := chosen.do(trial{ctx, session, files})
	_, err = fmt.Fprintf(out, "%s\n%.3f\n", answer, time.Since(start).Seconds())
	return err
}

// A failure ends a job at its first error, which keeps each job to its library calls.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func recoverFailure(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}
