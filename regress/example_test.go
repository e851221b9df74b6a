package regress_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/regress"
	"github.com/quarry/quarry/table"
)

func ExampleLeastSquares() {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	data, err := table.FromSlices(session, table.Slices{
		NumberNames: []string{"x", "y"},
		Numbers:     [][]float64{{1, 3}, {2, 5}, {3, 8}, {4, 9}},
	})
	if err != nil {
		log.Panic(err)
	}
	m, err := regress.LeastSquares(context.Background(), learn.Examples{Data: data, Label: "y"}, regress.LinearOptions{})
	if err != nil {
		log.Panic(err)
	}
	for _, term := range m.Terms {
		fmt.Printf("%s %.2f ± %.2f (p = %.4f)\n", term.Name, term.Coefficient, term.StdError, term.P)
	}
	// Output:
	// intercept 1.00 ± 0.72 (p = 0.3016)
	// x 2.10 ± 0.26 (p = 0.0155)
}
