// Wordcount counts words with package mr, on all cores or, with --spark, on a cluster.
//
//	go run ./examples/wordcount examples/quarry.txt
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
	"github.com/quarry/quarry/table"
)

type count = mr.Pair[string, int64]

var commonest = mr.Define("commonest", func(n int, lines mr.Flow[string]) mr.Flow[count] {
	words := mr.FlatMap(lines, func(line string, out *mr.Out[string]) {
		for word := range strings.FieldsSeq(line) {
			out.Emit(word)
		}
	})
	return mr.Top(mr.Count(words), n, mr.Descending(mr.By(func(c count) int64 { return c.Value })))
})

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
	text, err := table.OpenText(ctx, session, paths, table.Options{})
	if err != nil {
		return err
	}
	lines, err := text.Lines(ctx)
	if err != nil {
		return err
	}
	counts, err := commonest.Apply(lines, 4).Collect(ctx)
	for _, c := range counts {
		fmt.Println(c.Key, c.Value)
	}
	return err
}
