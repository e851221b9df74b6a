package suggest

import (
	"context"
	"slices"
	"strings"

	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// heldOutBytes is about what each value of a held-out tuple takes, as text, as an id and in its queries.
const heldOutBytes = 128

// A query asks which ids on one axis complete a cell.
type query struct {
	axis int
	// cell has 0 on that axis.
	cell []uint32
	// answers holds the ids that held-out tuples give, sorted.
	answers []uint32
}

// readHeldOut returns the distinct tuples of some data as ids, sorted. Names that the relation lacks
// get further ids, and sizes counts those too.
func readHeldOut(ctx context.Context, r *relation.Relation, data table.Data) (tuples [][]uint32, sizes []int, _ error) {
	columns := make([][]string, r.Arity())
	bytes := 0
	err := data.Blocks.Each(ctx, func(blocks []table.Block) error {
		for _, block := range blocks {
			for axis, names := range block.Text {
				for _, name := range names {
					columns[axis] = append(columns[axis], strings.Clone(name))
					bytes += heldOutBytes + len(name)
				}
			}
		}
		return r.Session.Fit("the held-out rows", float64(bytes))
	})
	if err != nil {
		return nil, nil, err
	}
	tuples, sizes = make([][]uint32, len(columns[0])), slices.Clone(r.Sizes)
	for axis, names := range columns {
		distinct := slices.Compact(slices.Sorted(slices.Values(names)))
		ids, err := r.IDs(ctx, axis, distinct)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range distinct {
			if _, known := ids[name]; !known {
				ids[name] = uint32(sizes[axis])
				sizes[axis]++
			}
		}
		for i, name := range names {
			tuples[i] = append(tuples[i], ids[name])
		}
	}
	slices.SortFunc(tuples, slices.Compare)
	return slices.CompactFunc(tuples, slices.Equal), sizes, nil
}

// queriesOf asks for the first value of each sorted tuple, and for the last.
func queriesOf(tuples [][]uint32, arity int) (queries []query) {
	for _, axis := range []int{0, arity - 1} {
		numbers := map[string]int{}
		for _, tuple := range tuples {
			cell := slices.Clone(tuple)
			cell[axis] = 0
			i, known := numbers[lookup.AsString(cell)]
			if !known {
				i = len(queries)
				numbers[lookup.AsString(cell)] = i
				queries = append(queries, query{axis: axis, cell: cell})
			}
			queries[i].answers = append(queries[i].answers, tuple[axis])
		}
	}
	return queries
}
