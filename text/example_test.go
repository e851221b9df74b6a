package text_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
	"github.com/quarry/quarry/text/words"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleBuildIndex() {
	ctx := context.Background()
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	documents := must(table.FromSlices(session, table.Slices{Text: [][]string{{"Cut stone"}, {"Stone walls"}}}))
	index := must(text.BuildIndex(ctx, documents, words.Options{}))
	fmt.Println(must(index.ByWord(-1).Collect(ctx)))
	// Output: [{cut [1]} {stone [1 2]} {walls [2]}]
}

func ExampleGrep() {
	ctx := context.Background()
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	in := must(table.OpenText(ctx, session, []string{"../examples/quarry.txt"}, table.Options{}))
	matches := must(text.Grep(must(in.Chunks(ctx, false)), `^s\w+ splits`, text.GrepOptions{IgnoreCase: true}))
	err := text.EachMatch(ctx, matches, func(m *text.Matches) error {
		for number, line := range m.Lines() {
			fmt.Printf("%d: %s\n", number, line)
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// 5: Slate splits into thin sheets, so builders use slate on roofs.
	// <nil>
}
