package table_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func ExampleOpen() {
	ctx := context.Background()
	session := mr.Open(local.New(local.Options{}))
	file := strings.NewReader("Harvest\nfield;tonnes\n007;1,5\n008;NA\n009;2,25\n")
	in, err := table.Open(ctx, session, []string{"-"}, table.Options{Stdin: file, DropMissing: true})
	if err != nil {
		log.Fatal(err)
	}
	data, err := in.Read(ctx, table.Request{Text: []int{0}, Numbers: []int{1}})
	if err != nil {
		log.Fatal(err)
	}
	blocks, err := data.Blocks.Collect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, b := range blocks {
		for i := range b.Len {
			fmt.Println(b.Row(i), b.Text[0][i], b.Numbers[i])
		}
	}
	fmt.Println(strings.Join(in.Report().Notes, "\n"))
	if err := session.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 007 1.5
	// 3 009 2.25
	// skipped a line above the table: "Harvest"
	// left out 1 row with a missing value
	// missing in the rows left out: tonnes (1)
	// read decimal commas in "tonnes"
}
