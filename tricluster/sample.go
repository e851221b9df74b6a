package tricluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
)

// A Measure is the numbers of a tricluster.
type Measure struct{ Volume, Density, Generators float64 }

// Sample returns the measures of about n triclusters, or of all if there are no more. The choice depends on their content alone.
func (r *Result) Sample(ctx context.Context, n int) ([]Measure, error) {
	sample, err := sampleJob.Apply(r.kept.Dataset, int((r.Count-1)/int64(max(n, 1))+1)).Collect(ctx)
	slices.SortFunc(sample, func(a, b Measure) int {
		return cmp.Or(cmp.Compare(a.Volume, b.Volume), cmp.Compare(a.Density, b.Density), cmp.Compare(a.Generators, b.Generators))
	})
	return sample, err
}

var sampleJob = mr.Define("tricluster.sample", func(oneIn int, in mr.Flow[batch]) mr.Flow[Measure] {
	return mr.FlatMap(in, func(boxes batch, out *mr.Out[Measure]) {
		for i := range boxes.rows {
			if b := boxes.box(i); hashing.Bucket(mix(hashOf(b.least()), 1), oneIn) == 0 {
				volume, _ := exactVolume(b.sizes()).Float64()
				out.Emit(Measure{volume, b.density(), float64(*b.generators())})
			}
		}
	})
})

// A Corner is the first members of a tricluster's sets, and which of their cells are tuples.
type Corner struct {
	Members [][]string
	// Sizes holds the sizes of the whole sets.
	Sizes []int
	// Filled has a value for each cell, with the last column changing fastest.
	Filled []bool
}

// Corners returns a corner of each of the first top triclusters, for drawing.
// Sides gives the most members to take from each column's set.
func (r *Result) Corners(ctx context.Context, top int, sides []int) ([]Corner, error) {
	rows, legend, err := r.list(ctx, top)
	if err != nil {
		return nil, err
	}
	cut, err := cutJob.Apply(rows, cutting{legend, sides}).Collect(ctx)
	if err != nil {
		return nil, err
	}
	corners, p := make([]Corner, len(cut)), filling{shape: r.shape}
	for i, c := range cut {
		corners[i], p.corners = c.Corner, append(p.corners, c.ids)
	}
	return corners, fillJob.Apply(r.tuples.Dataset, p).Each(ctx, func(cells []cornerCell) error {
		for _, c := range cells {
			corners[c.corner].Filled[c.cell] = true
		}
		return nil
	})
}

type cutting struct {
	legend
	sides []int
}

type cutCorner struct {
	Corner
	ids [][]uint32
}

var cutJob = mr.Define("tricluster.corners", func(p cutting, in mr.Flow[row]) mr.Flow[cutCorner] {
	return mr.MapBlocks(in, func(t *mr.Task, rows []row, out *mr.Out[cutCorner]) error {
		s := p.speller(t)
		for _, r := range rows {
			var c cutCorner
			cells := 1
			for axis, id := range r.box.sets() {
				members := membersOf(s.sets[axis], id, &s.room)
				shown := slices.Clone(members[:min(len(members), p.sides[axis])])
				c.ids, c.Sizes, cells = append(c.ids, shown), append(c.Sizes, len(members)), cells*len(shown)
				c.Members = append(c.Members, s.names[axis].AppendNames(nil, shown))
			}
			c.Filled = make([]bool, cells)
			out.Emit(c)
		}
		return nil
	})
})

type filling struct {
	shape
	corners [][][]uint32
}

type cornerCell struct{ corner, cell int }

// fillJob gives the cells of the corners that are tuples.
var fillJob = mr.Define("tricluster.fill", func(p filling, tuples mr.Flow[parcel]) mr.Flow[cornerCell] {
	// Few tuples have an id that some corner shows on the axis with the most ids.
	widest, showing := slices.Index(p.sizes, slices.Max(p.sizes)), map[uint32][]int{}
	for corner, ids := range p.corners {
		for _, id := range ids[widest] {
			showing[id] = append(showing[id], corner)
		}
	}
	return mr.FlatMap(tuples, func(block parcel, out *mr.Out[cornerCell]) {
		for i := range block.rows {
			tuple := block.words[i*p.tupleWidth():]
			for _, corner := range showing[tuple[widest]] {
				if cell, inside := cellOf(p.corners[corner], tuple); inside {
					out.Emit(cornerCell{corner, cell})
				}
			}
		}
	})
})

func cellOf(corner [][]uint32, tuple []uint32) (cell int, inside bool) {
	for axis, ids := range corner {
		at, found := find(ids, tuple[axis])
		if !found {
			return 0, false
		}
		cell = cell*len(ids) + at
	}
	return cell, true
}
