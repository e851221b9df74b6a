package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// DegreesOptions configure [Degrees].
type DegreesOptions struct {
	// Undirected takes each edge both ways, so a degree is a number of neighbours.
	Undirected bool
	// Nodes lists further nodes, which need have no edge, in its first text column.
	Nodes *table.Data
}

// A DegreesResult is what [Degrees] found.
type DegreesResult struct {
	Size
	// Counts holds the degrees that occur, from the lowest.
	Counts []DegreeCount
}

// A DegreeCount says how many nodes have so many edges in, and how many have so many out.
type DegreeCount struct{ Degree, In, Out int64 }

// Degrees counts the nodes of each degree. A repeated edge counts once.
func Degrees(ctx context.Context, edges table.Data, options DegreesOptions) (*DegreesResult, error) {
	g, err := numberNodes(ctx, edges, options.Nodes)
	if err != nil {
		return nil, err
	}
	defer g.release()
	links, size, err := g.matrix(ctx, adjacency.Shape{Symmetric: options.Undirected})
	if err != nil {
		return nil, err
	}
	defer links.Release()
	in, err := histogramJob.Apply(links.TargetTotals(), mr.None{}).One(ctx)
	out := in
	if err == nil && !options.Undirected {
		out, err = histogramJob.Apply(links.SourceTotals(), mr.None{}).One(ctx)
	}
	if err != nil {
		return nil, err
	}
	degrees := slices.AppendSeq(slices.Collect(maps.Keys(in)), maps.Keys(out))
	slices.Sort(degrees)
	d := &DegreesResult{Size: size}
	for _, degree := range slices.Compact(degrees) {
		d.Counts = append(d.Counts, DegreeCount{degree, in[degree], out[degree]})
	}
	return d, nil
}

// A histogram counts nodes by degree. It is small: m edges allow about √(2m) different degrees.
type histogram = map[int64]int64

var histogramJob = mr.Define("degrees.count", func(_ mr.None, degrees mr.Flow[adjacency.Segment[float64]]) mr.Flow[histogram] {
	return mr.Aggregate(degrees, mr.Aggregator[adjacency.Segment[float64], histogram]{
		Exact: true,
		Zero:  func() histogram { return histogram{} },
		Add: func(_ *mr.Task, nodes *histogram, runs []adjacency.Segment[float64]) {
			for _, run := range runs {
				countDegrees(*nodes, run.Values)
			}
		},
		Merge: func(nodes, later *histogram) {
			for degree, n := range *later {
				(*nodes)[degree] += n
			}
		},
	})
})

// countDegrees spares the map the low degrees, which most nodes have.
func countDegrees(nodes histogram, degrees []float64) {
	var low [256]int64
	for _, degree := range degrees {
		if int(degree) < len(low) {
			low[int(degree)]++
		} else {
			nodes[int64(degree)]++
		}
	}
	for degree, n := range low {
		if n > 0 {
			nodes[int64(degree)] += n
		}
	}
}
