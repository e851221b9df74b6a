// Tricluster counts the prime OAC-triclusters of a table's first three columns. It is
// the paper's plan as one plain job; package tricluster also lists the sets and their density.
//
//	go run ./examples/tricluster examples/tags.csv
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
	"github.com/quarry/quarry/table"
)

// Names and sets go by 64-bit hashes, so that every record is a few numbers.
type (
	triple     [3]uint64 // an object, an attribute and a condition
	tricluster [3]uint64 // an extent, an intent and a modus
	// A pair is a triple without its member on one axis.
	pair struct {
		axis   int
		others [2]uint64
	}
	primeSet struct {
		axis int
		hash uint64
	}
)

// triclusters gives each tricluster with the number of triples that generate it.
func triclusters(triples mr.Flow[triple]) mr.Flow[mr.Pair[tricluster, int64]] {
	// Map: a triple goes to each of its three pairs.
	members := mr.FlatMap(triples, func(t triple, out *mr.Out[mr.Pair[pair, uint64]]) {
		mr.Emit(out, pair{0, [2]uint64{t[1], t[2]}}, t[0])
		mr.Emit(out, pair{1, [2]uint64{t[2], t[0]}}, t[1])
		mr.Emit(out, pair{2, [2]uint64{t[0], t[1]}}, t[2])
	})
	// Reduce: the members that meet at a pair are its prime set, which goes back to their triples.
	primes := mr.ReduceSlices(members, func(p pair, members []uint64, out *mr.Out[mr.Pair[triple, primeSet]]) {
		slices.Sort(members)
		set, hash := slices.Compact(members), uint64(0)
		for _, member := range set {
			hash += member // The members are hashes, so their sum is a hash of the set.
		}
		var t triple
		t[(p.axis+1)%3], t[(p.axis+2)%3] = p.others[0], p.others[1]
		for _, t[p.axis] = range set {
			mr.Emit(out, t, primeSet{p.axis, hash})
		}
	})
	// Reduce: a triple's three prime sets are its tricluster. Count then merges equal ones.
	return mr.Count(mr.ReduceSlices(primes, func(_ triple, sets []primeSet, out *mr.Out[tricluster]) {
		var found tricluster
		for _, set := range sets {
			found[set.axis] = set.hash
		}
		out.Emit(found)
	}))
}

var countTriclusters = mr.Define("triclusters", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[int] {
	return mr.Aggregate(triclusters(mr.FlatMap(blocks, hashNames)), mr.Aggregator[mr.Pair[tricluster, int64], int]{
		Add:   func(_ *mr.Task, n *int, block []mr.Pair[tricluster, int64]) { *n += len(block) },
		Merge: func(n, later *int) { *n += *later },
	})
})

func hashNames(block table.Block, out *mr.Out[triple]) {
	for row := range block.Len {
		object, attribute, condition := block.Text[0][row], block.Text[1][row], block.Text[2][row]
		out.Emit(triple{xxh3.HashString(object), xxh3.HashString(attribute), xxh3.HashString(condition)})
	}
}

func main() {
	mr.Init()
	var config mrflag.Config
	config.Register(flag.CommandLine)
	flag.Parse()
	if err := run(context.Background(), &config, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config *mrflag.Config, paths []string) error {
	session, err := config.Open(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	in, err := table.Open(ctx, session, paths, table.Options{})
	if err != nil {
		return err
	}
	data, err := in.Read(ctx, table.Request{Text: []int{0, 1, 2}, Unnumbered: true})
	if err != nil {
		return err
	}
	n, err := countTriclusters.Apply(data.Blocks, mr.None{}).One(ctx)
	if err != nil {
		return err
	}
	fmt.Println(n, "triclusters")
	return nil
}
