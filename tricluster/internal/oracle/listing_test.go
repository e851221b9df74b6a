package oracle

import (
	"fmt"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/tricluster"
)

func TestALongListingsSizeIsEstimated(t *testing.T) {
	threshold.Shrink(t)
	ctx, session := t.Context(), testkit.Session(t)
	// Each of ten users gives two pages a tag: ten boxes of four names, each of two letters.
	var tuples [][]string
	for i := range 20 {
		tuples = append(tuples, []string{fmt.Sprint("u", i/2), fmt.Sprint("t", i/2), fmt.Sprint("p", i%2)})
	}
	r := must(tricluster.Find(ctx, dataOf(session, tuples), tricluster.Options{}))
	const rowBytes = 28 + 4*(2+3)
	for top, want := range map[int]int64{-1: 10 * rowBytes, 7: 7 * rowBytes, 2: 0} {
		if got := must(r.Table(ctx, top)).Bytes; got != want {
			t.Errorf("top %d: %d bytes, want %d", top, got, want)
		}
	}
}

// Volumes past 2^63 have one sort key, and are told apart by their exact values.
func TestHugeVolumesAreListedInOrder(t *testing.T) {
	ctx, session := t.Context(), testkit.Session(t)
	var tuples [][]string
	for i, length := range []int{41, 43, 42} {
		for _, tuple := range cross(12, length) {
			for axis := range tuple {
				tuple[axis] = fmt.Sprint(i, "-", tuple[axis])
			}
			tuples = append(tuples, tuple)
		}
	}
	listed := must(must(tricluster.Find(ctx, dataOf(session, tuples), tricluster.Options{SkipDensity: true})).List(ctx, 3))
	for i, want := range []int{43, 42, 41} {
		if got := len(listed[i].Sets[0]); got != want {
			t.Errorf("row %d has sets of %d, want %d", i, got, want)
		}
	}
}

func TestTheTableListsGeneratorsInStep(t *testing.T) {
	ctx, session := t.Context(), testkit.Session(t)
	r := must(tricluster.Find(ctx, dataOf(session, tuplesOf("b x 2 / a x 1 / b x 1 / a x 2")), tricluster.Options{Generators: true}))
	columns := must(must(r.Table(ctx, -1)).Batches.One(ctx)).Columns
	if got := fmt.Sprint(columns[7].List(0), columns[8].List(0), columns[9].List(0)); got != "[a a b b] [x x x x] [1 2 1 2]" {
		t.Errorf("got %s", got)
	}
}
