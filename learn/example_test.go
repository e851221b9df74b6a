package learn_test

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

func ExampleCrossValidate() {
	ctx, session := context.Background(), mr.Open(local.New(local.Options{}))
	defer session.Close()
	data, err := table.FromSlices(session, table.Slices{
		NumberNames: []string{"density"}, Numbers: [][]float64{{2.70}, {2.65}, {2.74}, {2.15}, {2.20}, {2.26}},
		TextNames: []string{"stone"}, Text: [][]string{{"granite"}, {"granite"}, {"granite"}, {"sandstone"}, {"sandstone"}, {"sandstone"}},
	})
	if err != nil {
		log.Panic(err)
	}
	scores, err := learn.CrossValidate(ctx, learn.Examples{Data: data, Label: "stone"}, 3, 1, func(train learn.Examples) (*classify.Bayes, error) {
		return classify.NaiveBayes(ctx, train, classify.BayesOptions{})
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(scores.Correct, "of", scores.Rows, "against a baseline of", scores.Baseline)
	// Output: 6 of 6 against a baseline of 0.5
}
