package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func ExamplePageRank() {
	ctx := context.Background()
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	edges, err := table.FromSlices(session, table.Slices{Text: [][]string{{"home", "shop"}, {"blog", "shop"}, {"shop", "home"}}})
	if err != nil {
		log.Panic(err)
	}
	ranking, err := graph.PageRank(ctx, edges, graph.PageRankOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer ranking.Release()
	top, err := ranking.Top(ctx, 1)
	if err != nil {
		log.Panic(err)
	}
	best, err := top.One(ctx)
	fmt.Printf("%s %.4f %v\n", best.Node, best.Rank, err)
	// Output: shop 0.4865 <nil>
}
