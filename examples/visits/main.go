// Visits cuts a web server's log into visits: a host's requests, with no pause of over half an hour.
//
//	go run ./examples/visits examples/access.log visits.csv
package main

import (
	"context"
	"flag"
	"iter"
	"log"
	"strings"
	"time"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
	"github.com/quarry/quarry/table"
)

type visit struct {
	Host       string
	Start, End time.Time
	Requests   int
}

var visits = table.Define[visit]("visits")

const unreadable = "unreadable lines"

// parse maps a line such as `HOST - - [03/Mar/2025:09:14:02 +0000] "GET …` to its host and time.
func parse(t *mr.Task, lines []string, out *mr.Out[mr.Pair[string, time.Time]]) error {
	for _, line := range lines {
		host, rest, _ := strings.Cut(line, " ")
		_, rest, _ = strings.Cut(rest, "[")
		stamp, _, _ := strings.Cut(rest, "]")
		if at, err := time.Parse("02/Jan/2006:15:04:05 -0700", stamp); err == nil {
			mr.Emit(out, host, at)
		} else {
			t.Count(unreadable, 1)
		}
	}
	return nil
}

var cut = mr.Define("cut", func(pause time.Duration, lines mr.Flow[string]) mr.Flow[visit] {
	byTime := mr.By(func(at time.Time) time.Time { return at })
	found := mr.ReduceSorted(mr.MapBlocks(lines, parse), byTime, func(host string, times iter.Seq[time.Time], out *mr.Out[visit]) {
		var current visit
		for at := range times {
			if current.Requests > 0 && at.Sub(current.End) > pause {
				out.Emit(current)
				current.Requests = 0
			}
			if current.Requests == 0 {
				current = visit{Host: host, Start: at}
			}
			current.End = at
			current.Requests++
		}
		out.Emit(current)
	})
	return mr.Sort(found, mr.Then(mr.By(func(v visit) time.Time { return v.Start }), mr.By(func(v visit) string { return v.Host })))
})

func main() {
	mr.Init()
	var config mrflag.Config
	config.Register(flag.CommandLine)
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: visits [flags] LOG OUTPUT")
	}
	if err := run(context.Background(), &config, flag.Arg(0), flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config *mrflag.Config, input, output string) error {
	session, err := config.Open(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	text, err := table.OpenText(ctx, session, []string{input}, table.Options{})
	if err != nil {
		return err
	}
	lines, err := text.Lines(ctx)
	if err != nil {
		return err
	}
	written, err := table.WriteFile(ctx, output, visits.Result(cut.Apply(lines, 30*time.Minute)))
	if err == nil {
		log.Printf("%d visits; %d %s", written.Rows, session.Counter(unreadable), unreadable)
	}
	return err
}
