package catalog_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/model/catalog"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func ExampleLoad() {
	ctx, session := context.Background(), mr.Open(local.New(local.Options{}))
	defer session.Close()
	folder := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "stone.model")

	stones := model.Files{Session: session, Paths: []string{"../../examples/stones.csv"}}
	selection := must(learn.Select(must(stones.Table(ctx)), learn.Roles{Label: "stone"}))
	examples := must(selection.Read(ctx, learn.ReadOptions{}))
	if err := model.Save(path, "bayes", must(classify.NaiveBayes(ctx, examples, classify.BayesOptions{}))); err != nil {
		log.Panic(err)
	}

	m := must(catalog.Load(path))
	rows := must(model.Predict(ctx, m, stones))
	fmt.Printf("%T answered %d rows\n", m, must(table.Write(ctx, io.Discard, rows, table.CSV)).Rows)
	// Output: *classify.Bayes answered 45 rows
}
