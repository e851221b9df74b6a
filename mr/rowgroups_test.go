package mr_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
)

type idRow []uint32

// An idTable is rows whose last column is the row's number.
type idTable struct {
	layout  mr.RowLayout
	minRows int
	rows    []idRow
}

var groupIDRows = mr.DefineSource("group-id-rows", func(p idTable) mr.Flow[[]idRow] {
	const partitions = 3
	source := mr.Generate(1, func(_ *mr.Task, out *mr.Out[idRow]) error {
		out.EmitBlock(p.rows)
		return nil
	})
	shuffled := mr.ShuffleRows(source, partitions, func(_ *mr.Task, in mr.In[idRow], out *mr.RowShuffler[idRow, uint32]) error {
		rows := in.AppendTo(nil)
		to := make([]int, len(rows))
		for i, row := range rows {
			for _, id := range row[:len(p.layout.KeyBits)] {
				to[i] = (to[i] + int(id)) % partitions
			}
		}
		for i, row := range out.NewRows(to, p.layout.Width) {
			copy(row, rows[i])
		}
		return nil
	})
	return mr.MapPartitions(shuffled, func(t *mr.Task, in mr.In[mr.Rows[idRow, uint32]], out *mr.Out[[]idRow]) error {
		grouper := mr.NewRowGrouper[idRow](t, p.layout)
		for rows := range in.Records() {
			grouper.Add(rows)
		}
		groups := grouper.Groups(p.minRows)
		firsts, numbers := grouper.Columns(0, p.layout.Width-1)
		for _, group := range groups {
			var rows []idRow
			for i := range group.Len() {
				row := grouper.Row(group.Start + uint32(i))
				if row[0] != firsts.Of(group)[i] || row[len(row)-1] != numbers.Of(group)[i] ||
					!slices.Equal(grouper.Key(group), row[:len(p.layout.KeyBits)]) {
					return fmt.Errorf("the key or the columns disagree with row %v", row)
				}
				rows = append(rows, row)
			}
			out.Emit(rows)
		}
		return nil
	})
})

func TestRowGrouperAgainstAMap(t *testing.T) {
	threshold.Shrink(t)
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		keyWidth := random.IntN(4)
		columnBits := make([]uint, keyWidth+random.IntN(3))
		for i := range columnBits {
			columnBits[i] = []uint{0, 1, 3, 20, 32}[random.IntN(5)] // Several wide ones do not fit in one radix key.
		}
		p := idTable{minRows: 1 + random.IntN(3)}
		p.layout = mr.RowLayout{Width: len(columnBits) + 1, KeyBits: columnBits[:keyWidth], OrderBits: columnBits[keyWidth:]}
		want := map[string][]idRow{}
		for number := range uint32(random.IntN(300)) {
			var row idRow
			for _, n := range columnBits {
				row = append(row, []uint32{0, 1, 1 << 19, math.MaxUint32}[random.IntN(4)]&uint32(uint64(1)<<n-1))
			}
			row = append(row, number)
			p.rows = append(p.rows, row)
			key := fmt.Sprint(row[:keyWidth])
			want[key] = append(want[key], row)
		}
		maps.DeleteFunc(want, func(_ string, rows []idRow) bool { return len(rows) < p.minRows })
		for _, rows := range want {
			slices.SortFunc(rows, slices.Compare)
		}

		groups, err := groupIDRows.Apply(session, p).Collect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got := map[string][]idRow{}
		for _, rows := range groups {
			got[fmt.Sprint(rows[0][:keyWidth])] = rows
		}
		if len(groups) != len(want) || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d, %+v:\n got %v\nwant %v", seed, p.layout, groups, want)
		}
	}
}
