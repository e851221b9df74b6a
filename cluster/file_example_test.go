package cluster_test

import (
	"context"
	"log"
	"os"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/mr/mrflag"
	"github.com/quarry/quarry/table"
)

func Example_fromAFile() {
	if err := clusterFile(context.Background(), "../examples/finds.csv"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// find,east,north,cluster
	// F01,14.3,32.2,0
}

func clusterFile(ctx context.Context, path string) error {
	session, err := new(mrflag.Config).Open(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	in, err := table.Open(ctx, session, []string{path}, table.Options{})
	if err != nil {
		return err
	}
	points, err := in.Read(ctx, table.Request{Numbers: in.NumericColumns(), Original: true})
	if err != nil {
		return err
	}
	found, err := cluster.KMeans(ctx, points, cluster.KMeansOptions{Centres: [][]float64{{15, 35}, {10, 10}, {40, 20}}})
	if err != nil {
		return err
	}
	rows, err := found.Predict(points)
	if err != nil {
		return err
	}
	_, err = table.Write(ctx, os.Stdout, rows.Head(1), table.CSV)
	return err
}
