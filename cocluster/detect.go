package cocluster

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/table"
)

// LooksLikePairs reports whether the first two of a table's chosen columns are ids: because they are all
// that it has, or the second is text, or the table is narrow and one of them holds numeric ids.
// If not, the table is the matrix itself. [Fit] takes either.
func LooksLikePairs(all []table.InputColumn, chosen []int) bool {
	const narrow = 4
	if len(chosen) <= 2 || !all[chosen[1]].Numeric {
		return true
	}
	first, second := all[chosen[0]], all[chosen[1]]
	return len(chosen) <= narrow && (looksLikeNumericIDs(second) || looksLikeNumericIDs(first) && !NamesRows(first))
}

// looksLikeNumericIDs reports whether a column's numbers vary, and are seldom the 0 or 1 of a matrix.
func looksLikeNumericIDs(column table.InputColumn) bool {
	binary := 0
	for _, cell := range column.Sample {
		if x, err := strconv.ParseFloat(cell, 64); err == nil && (x == 0 || x == 1) {
			binary++
		}
	}
	return column.Numeric && distinctCells(column) > 2 && 4*binary <= len(column.Sample)
}

// NamesRows reports whether a first column holds the rows' names: text, or many numbers that never repeat.
func NamesRows(column table.InputColumn) bool {
	const manyCells = 10
	cells := len(column.Sample)
	return column.RowNames || !column.Numeric || distinctCells(column) == cells && (cells >= manyCells || strings.EqualFold(column.Name, "id"))
}

func distinctCells(column table.InputColumn) int {
	return len(slices.Compact(slices.Sorted(slices.Values(column.Sample))))
}
