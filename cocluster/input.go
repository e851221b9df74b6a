package cocluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// An input is the places of a matrix's ones, in numbers.
type input struct {
	ids   *dictionary.Dictionary
	ones  mr.Dataset[dictionary.Block]
	sizes [2]int
	// columns names the columns of a table. Those of pairs are in the dictionary.
	columns []string
}

func read(ctx context.Context, data table.Data) (*input, error) {
	if data.Width > 0 {
		return readTable(ctx, data)
	}
	if len(data.Text) != 2 {
		return nil, fmt.Errorf("pairs need two text columns, not %d", len(data.Text))
	}
	ids, err := dictionary.Encode(ctx, data, []int{0, 1})
	if err != nil {
		return nil, err
	}
	return &input{ids: ids, ones: ids.Blocks, sizes: [2]int(ids.Sizes)}, nil
}

func readTable(ctx context.Context, data table.Data) (*input, error) {
	if len(data.Text) > 1 || data.Sparse {
		return nil, errors.New("a table must be dense, with at most one text column to name its rows")
	}
	listed := table.Data{Blocks: listOnesJob.Apply(data.Blocks, data.Width), Text: []string{"row"}, Width: 1}
	ids, err := dictionary.Encode(ctx, listed, []int{0})
	if err != nil {
		return nil, err
	}
	return &input{ids, pairOnesJob.Apply(ids.Blocks, mr.None{}), [2]int{ids.Sizes[0], data.Width}, data.Numbers}, nil
}

// noColumn takes a row of zeros through the dictionary, so that it can be named.
const noColumn = -1

// listOnesJob gives each one of a table as its row's name and its column's number.
var listOnesJob = mr.Define("cocluster.ones", func(width int, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapPartitions(blocks, func(_ *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		var names []string
		var columns []float64
		for block := range in.Records() {
			names, columns = names[:0], columns[:0]
			for i := range block.Len {
				for column, value := range block.Numbers[i*width:][:width] {
					if value != 0 {
						columns = append(columns, float64(column))
					}
				}
				if len(columns) == len(names) {
					columns = append(columns, noColumn)
				}
				name := rowName(&block, i)
				for len(names) < len(columns) {
					names = append(names, name)
				}
			}
			out.Emit(table.Block{Len: len(names), Text: [][]string{names}, Numbers: columns})
		}
		return nil
	})
})

func rowName(block *table.Block, i int) string {
	if len(block.Text) > 0 {
		return block.Text[0][i]
	}
	return strconv.FormatInt(block.Row(i), 10)
}

var pairOnesJob = mr.Define("cocluster.pairs", func(_ mr.None, blocks mr.Flow[dictionary.Block]) mr.Flow[dictionary.Block] {
	return mr.MapPartitions(blocks, func(_ *mr.Task, in mr.In[dictionary.Block], out *mr.Out[dictionary.Block]) error {
		var rows, columns []uint32
		for block := range in.Records() {
			rows, columns = rows[:0], columns[:0]
			for i, column := range block.Numbers {
				if column != noColumn {
					rows = append(rows, block.IDs[0][i])
					columns = append(columns, uint32(column))
				}
			}
			out.Emit(dictionary.Block{Len: len(rows), IDs: [][]uint32{rows, columns}})
		}
		return nil
	})
})
