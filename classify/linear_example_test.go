package classify_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func ExampleLogisticRegression() {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	data, err := table.FromSlices(session, table.Slices{
		NumberNames: []string{"celsius"}, Numbers: [][]float64{{-2}, {-1}, {1}, {2}},
		TextNames: []string{"state"}, Text: [][]string{{"ice"}, {"ice"}, {"water"}, {"water"}},
	})
	if err != nil {
		log.Panic(err)
	}
	m, err := classify.LogisticRegression(context.Background(), learn.Examples{Data: data, Label: "state"}, classify.LinearOptions{})
	if err != nil {
		log.Panic(err)
	}
	_, weights := m.Coefficients(0)
	fmt.Printf("log odds of %s per degree: %.6f\n", m.Scored()[0], weights[0])
	// Output: log odds of water per degree: 1.006594
}
