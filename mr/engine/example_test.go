package engine_test

import (
	"fmt"

	"github.com/quarry/quarry/mr/engine"
)

// An engine may cut a merging stage into any whole subtrees without changing its result.
func ExampleRange_Subtrees() {
	fmt.Println(engine.Range{End: 10}.Subtrees(2))
	fmt.Println(engine.Range{End: 10}.Subtrees(4))
	// Output:
	// [{0 5} {5 10}]
	// [{0 2} {2 5} {5 7} {7 10}]
}
