package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func Example() {
	ctx, session := context.Background(), mr.Open(local.New(local.Options{}))
	defer session.Close()
	data, err := table.FromRows(session, [][]float64{{1, 1}, {2, 1}, {1.5, 4}, {9, 8}, {10, 9}})
	if err != nil {
		log.Panic(err)
	}
	found, err := cluster.KMeans(ctx, data, cluster.KMeansOptions{K: 2})
	if err != nil {
		log.Panic(err)
	}
	for c, centre := range found.Centres() {
		fmt.Printf("%d rows around %.1f\n", found.Sizes[c], centre)
	}
	fmt.Printf("SSE %.1f\n", found.SSE)
	// Unordered output:
	// 3 rows around [1.5 2.0]
	// 2 rows around [9.5 8.5]
	// SSE 7.5
}
