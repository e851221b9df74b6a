package local_test

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
)

func Example() {
	session := mr.Open(local.New(local.Options{Workers: 4, Memory: 1 << 30}))
	defer session.Close()

	fmt.Println(mr.FromSlice(session, []string{"flint", "slate"}).Collect(context.Background()))
	// Output: [flint slate] <nil>
}
