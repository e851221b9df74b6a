package mr_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"math"
	"slices"
	"strings"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
)

type wordCount = mr.Pair[string, int]

var countWords = mr.Define("example.words", func(_ mr.None, lines mr.Flow[string]) mr.Flow[wordCount] {
	ones := mr.FlatMap(lines, func(line string, out *mr.Out[wordCount]) {
		for word := range strings.FieldsSeq(line) {
			mr.Emit(out, word, 1)
		}
	})
	counts := mr.ReduceByKey(ones, func(a, b int) int { return a + b })
	return mr.Sort(counts, mr.By(func(c wordCount) string { return c.Key }))
})

func Example_wordCount() {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()

	lines := mr.FromSlice(session, []string{"stone on stone", "slate on stone"})
	fmt.Println(countWords.Apply(lines.Dataset, mr.None{}).Collect(context.Background()))
	// Output: [{on 2} {slate 1} {stone 3}] <nil>
}

type point struct{ X, Y float64 }

// lloydStep adds up x, y and a count for each centre.
var lloydStep = mr.Define("example.lloyd", func(centres []point, points mr.Flow[point]) mr.Flow[[]float64] {
	return mr.Aggregate(points, mr.VectorSum(3*len(centres), func(_ *mr.Task, sums []float64, block []point) {
		for _, p := range block {
			nearest, least := 0, math.Inf(1)
			for i, c := range centres {
				if d := math.Hypot(p.X-c.X, p.Y-c.Y); d < least {
					nearest, least = i, d
				}
			}
			own := sums[3*nearest:]
			own[0], own[1], own[2] = own[0]+p.X, own[1]+p.Y, own[2]+1
		}
	}))
})

// The loop and its state stay in the driver. Each pass sends out the centres and takes back their sums.
func Example_kMeans() {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()

	points := mr.FromSlice(session, []point{{0, 0}, {0, 2}, {9, 0}, {9, 4}})
	centres := []point{{0, 0}, {1, 2}}
	for range 5 {
		sums, err := lloydStep.Apply(points.Dataset, centres).One(context.Background())
		if err != nil {
			log.Panic(err)
		}
		for i := range centres {
			if own := sums[3*i:]; own[2] > 0 {
				centres[i] = point{own[0] / own[2], own[1] / own[2]}
			}
		}
	}
	fmt.Println(centres)
	// Output: [{0 1} {9 2}]
}

type link = mr.Pair[string, string]

var reverseLinks = mr.Define("example.reverse", func(_ mr.None, links mr.Flow[link]) mr.Flow[string] {
	reversed := mr.Map(links, func(l link) link { return link{Key: l.Value, Value: l.Key} })
	return mr.Reduce(reversed, func(target string, sources iter.Seq[string], out *mr.Out[string]) {
		out.Emit(fmt.Sprint(target, slices.Collect(sources)))
	})
})

func ExampleReduce() {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()

	links := mr.FromSlice(session, []link{{"a", "c"}, {"b", "c"}})
	fmt.Println(reverseLinks.Apply(links.Dataset, mr.None{}).Collect(context.Background()))
	// Output: [c[a b]] <nil>
}
