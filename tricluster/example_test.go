package tricluster_test

import (
	"context"
	"fmt"
	"log"
	"math/big"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

func Example() {
	ctx, session := context.Background(), mr.Open(local.New(local.Options{}))
	data, err := table.FromSlices(session, table.Slices{Text: [][]string{
		{"baker", "recipe", "bagels"},
		{"baker", "recipe", "rye"},
		{"baker", "baking", "rye"},
		{"chef", "recipe", "bagels"},
		{"chef", "recipe", "rye"},
		{"chef", "recipe", "stew"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	found, err := tricluster.Find(ctx, data, tricluster.Options{MinDensity: big.NewRat(4, 5)})
	if err != nil {
		log.Fatal(err)
	}
	best, err := found.List(ctx, 2)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range best {
		fmt.Println(c.Sets, c.Covered, "of", c.Volume())
	}
	session.Close()
	// Output:
	// [[baker chef] [recipe] [bagels rye stew]] 5 of 6
	// [[baker chef] [recipe] [bagels rye]] 4 of 4
}

func ExampleOnline() {
	online := tricluster.NewOnline("user", "tag", "page")
	for _, triple := range [][]string{{"baker", "recipe", "rye"}, {"chef", "recipe", "rye"}, {"baker", "baking", "rye"}} {
		if err := online.Add(triple...); err != nil {
			log.Fatal(err)
		}
		fmt.Println(online.Sets("baker", "recipe", "rye"))
	}
	// Output:
	// [[baker] [recipe] [rye]]
	// [[baker chef] [recipe] [rye]]
	// [[baker chef] [baking recipe] [rye]]
}
