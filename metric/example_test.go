package metric_test

import (
	"fmt"

	"github.com/quarry/quarry/metric"
)

func ExampleDistance_Between() {
	a, b, zeros := []float64{3, 0}, []float64{0, -4}, []float64{0, 0}
	for _, distance := range []metric.Distance{metric.Euclidean, metric.Manhattan, metric.Cosine} {
		fmt.Println(distance, distance.Between(a, b), distance.Between(a, a), distance.Between(a, zeros))
	}
	// Output:
	// euclidean 5 0 3
	// manhattan 7 0 3
	// cosine 1 0 1
}
