package spark_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/spark"
)

var square = mr.Define("square", func(_ mr.None, in mr.Flow[int]) mr.Flow[int] {
	return mr.Map(in, func(n int) int { return n * n })
})

// This program needs Spark to be installed, and prints [1 4 9].
func Example() {
	mr.Init()

	ctx := context.Background()
	engine, err := spark.Start(ctx, spark.Options{Master: "local[2]"})
	if err != nil {
		log.Fatal(err)
	}
	session := mr.Open(engine)
	defer session.Close()

	squares, err := square.Apply(mr.FromSlice(session, []int{1, 2, 3}).Dataset, mr.None{}).Collect(ctx)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(squares)
}
