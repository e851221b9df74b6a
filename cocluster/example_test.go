package cocluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quarry/quarry/cocluster"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func ExampleFit() {
	ctx := context.Background()
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	uses, err := table.FromSlices(session, table.Slices{Text: [][]string{
		{"carver", "chisel"}, {"carver", "mallet"}, {"mason", "chisel"}, {"mason", "mallet"}, {"paver", "rammer"},
	}})
	if err != nil {
		log.Panic(err)
	}
	result, err := cocluster.Fit(ctx, uses, cocluster.Options{RowGroups: 2, ColumnGroups: 2})
	if err != nil {
		log.Panic(err)
	}
	defer result.Release()
	fmt.Println(result.Members().Collect(ctx))
	// Output: [{row carver 0} {row mason 0} {row paver 1} {column chisel 0} {column mallet 0} {column rammer 1}] <nil>
}
