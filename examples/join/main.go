// Join adds up orders by their customers' countries, and writes the sums in any format.
//
//	go run ./examples/join examples/orders.csv examples/customers.csv revenue.parquet
package main

import (
	"context"
	"flag"
	"log"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
	"github.com/quarry/quarry/table"
)

type order struct {
	CustomerID, Cents int64
}

type customer struct {
	ID      int64
	Country string
}

type revenue struct {
	Country string `table:"country"`
	Cents   int64  `table:"cents"`
}

var (
	orders    = table.Define[order]("orders")
	customers = table.Define[customer]("customers")
	revenues  = table.Define[revenue]("revenues")
)

var byCountry = mr.Define2("revenue", func(_ mr.None, orders mr.Flow[order], customers mr.Flow[customer]) mr.Flow[revenue] {
	sales := mr.Join(
		mr.KeyBy(orders, func(o order) int64 { return o.CustomerID }),
		mr.KeyBy(customers, func(c customer) int64 { return c.ID }),
		func(_ int64, o order, c customer) mr.Pair[string, int64] {
			return mr.Pair[string, int64]{Key: c.Country, Value: o.Cents}
		})
	sums := mr.Map(mr.Sum(sales), func(sum mr.Pair[string, int64]) revenue { return revenue{sum.Key, sum.Value} })
	return mr.Sort(sums, mr.By(func(r revenue) string { return r.Country }))
})

func main() {
	mr.Init()
	var config mrflag.Config
	config.Register(flag.CommandLine)
	flag.Parse()
	if flag.NArg() != 3 {
		log.Fatal("usage: join [flags] ORDERS CUSTOMERS OUTPUT")
	}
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
	placed, err := orders.Open(ctx, session, paths[:1], table.Options{})
	if err != nil {
		return err
	}
	known, err := customers.Open(ctx, session, paths[1:2], table.Options{})
	if err != nil {
		return err
	}
	_, err = table.WriteFile(ctx, paths[2], revenues.Result(byCountry.Apply(placed, known, mr.None{})))
	return err
}
