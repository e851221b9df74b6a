package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/cocluster"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "cocluster",
		group:   patterns,
		meaning: "Group the rows and the columns of a binary matrix together",
		about: `The input is pairs, such as a user and an item, or a table of numbers in which any cell but 0 is
an entry. Rows and columns are regrouped in turn until the blocks are as nearly full or empty as
they get. The result has axis (row or column), id and group, from 0. A row or a column of zeros
has no group. The summary has the cost, in bits, and each block's size and density.`,
		memory:   "100 to 300 bytes for each row and column; the entries may spill.",
		examples: []string{"quarry cocluster examples/toolbags.csv -k 3,3"},
		define:   defineCocluster,
	})
}

// A matrixLayout is how a table holds a binary matrix.
type matrixLayout string

const (
	asPairs matrixLayout = "pairs"
	asTable matrixLayout = "table"
)

func defineCocluster(r *run) func(context.Context) error {
	options := cocluster.Options{Iterations: cocluster.DefaultIterations, Tolerance: cocluster.DefaultTolerance}
	var groups [2]int
	var layout matrixLayout
	parsedFlag(r.flags, &groups, "k", "the numbers of groups, as `ROWS,COLUMNS`, or one number for both", parseGroupCounts)
	choiceFlag(r.flags, &layout, "layout", "the input's `LAYOUT`, if it is not to be detected", asPairs, asTable)
	intFlag(r.flags, &options.Restarts, "restarts", 1, "keep the best of `N` starts (default 2 to 12, by the input's size)")
	id := r.idFlag()
	r.seedFlag(&options.Seed)
	r.loopFlags(&options.Iterations, &options.Tolerance, "the share of the cost that a pass saves")
	return func(ctx context.Context) error {
		if err := r.require("k"); err != nil {
			return err
		}
		data, err := r.readBinaryMatrix(ctx, layout, *id)
		if err != nil {
			return err
		}
		options.RowGroups, options.ColumnGroups = groups[0], groups[1]
		if r.reportFile.wanted() {
			options.PictureSide = pictureSide
		}
		found, err := cocluster.Fit(ctx, data, options)
		if err != nil {
			return err
		}
		r.sayCoclusters(found, groups)
		r.drawCoclusters(found)
		if err := r.warnOfEmptyLines(ctx, found); err != nil {
			return err
		}
		return r.emit(ctx, table.Result{
			Fields:  []table.Field{{Name: "axis", Kind: table.Text}, {Name: "id", Kind: table.Text}, {Name: "group", Kind: table.Int}},
			Batches: coclusterRows.Apply(found.Members(), mr.None{}),
		})
	}
}

func parseGroupCounts(text string) (groups [2]int, err error) {
	rows, columns, both := strings.Cut(text, ",")
	if !both {
		columns = rows
	}
	for a, number := range []string{rows, columns} {
		if groups[a], err = strconv.Atoi(strings.TrimSpace(number)); err != nil || groups[a] < 1 || groups[a] > cocluster.MaxGroups {
			return groups, fmt.Errorf("want two whole numbers from 1 to %d, as in 4,6", cocluster.MaxGroups)
		}
	}
	return groups, nil
}

func (r *run) readBinaryMatrix(ctx context.Context, layout matrixLayout, id string) (table.Data, error) {
	in, err := r.openTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	names, err := findColumn(in, "id", id)
	if err != nil {
		return table.Data{}, err
	}
	chosen, err := r.chosenColumns(in, names...)
	if err != nil {
		return table.Data{}, err
	}
	all := in.Columns()
	if layout == asPairs || layout == "" && id == "" && looksLikePairs(all, chosen) {
		r.say("Took each row as one entry of the matrix; --layout table takes the cells instead.")
		return r.readPairs(ctx, in, chosen, nil, "row", "column")
	}
	if id == "" && namesRows(all[0]) && (r.columns == "" || !all[0].Numeric || all[0].RowNames) {
		names, chosen = []int{0}, slices.DeleteFunc(chosen, func(i int) bool { return i == 0 })
	}
	if text := slices.DeleteFunc(slices.Clone(chosen), func(i int) bool { return all[i].Numeric }); len(text) > 0 && r.columns == "" {
		r.say("Left out, as not numeric: %s.", listed(columnNames(in, text)))
		chosen = slices.DeleteFunc(chosen, func(i int) bool { return !all[i].Numeric })
	}
	if len(chosen) == 0 {
		return table.Data{}, fmt.Errorf("%s has no column of numbers to use", in.Report().Description)
	}
	r.say("Took the cells of %s as the matrix, with any number but 0 as an entry; --layout pairs takes rows as entries.", count(len(chosen), "column"))
	if len(names) > 0 {
		r.say("Named the rows by %s.", all[names[0]].Name)
	}
	return in.Read(ctx, table.Request{Numbers: chosen, Text: names})
}

// looksLikePairs reports whether a table's first two columns are ids: because they are all
// that it has, or the second is text, or the table is narrow and one of them holds numeric ids.
func looksLikePairs(all []table.InputColumn, chosen []int) bool {
	const narrow = 4
	if len(chosen) <= 2 || !all[chosen[1]].Numeric {
		return true
	}
	first, second := all[chosen[0]], all[chosen[1]]
	return len(chosen) <= narrow && (looksLikeNumericIDs(second) || looksLikeNumericIDs(first) && !namesRows(first))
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

// namesRows reports whether a first column holds the rows' names: text, or many numbers that never repeat.
func namesRows(column table.InputColumn) bool {
	const telling = 10
	cells := len(column.Sample)
	return column.RowNames || !column.Numeric || distinctCells(column) == cells && (cells >= telling || strings.EqualFold(column.Name, "id"))
}

func distinctCells(column table.InputColumn) int {
	return len(slices.Compact(slices.Sorted(slices.Values(column.Sample))))
}

func (r *run) sayCoclusters(found *cocluster.Result, wanted [2]int) {
	record(r, "cost", found.Cost)
	record(r, "blocks", found.Blocks)
	record(r, "entries", found.Ones)
	rows, columns := len(found.Sizes[cocluster.Row]), len(found.Sizes[cocluster.Column])
	r.find("Put %s in %d × %d blocks, which take %s bits where one block takes %s.",
		count(found.Ones, "entry"), rows, columns, report.Number(found.Cost), report.Number(found.PlainCost))
	if [2]int{rows, columns} != wanted {
		r.warn(fmt.Sprintf("only %s and %s differ in their densities; -k asked for %d,%d",
			count(rows, "row group"), count(columns, "column group"), wanted[0], wanted[1]))
	}
	r.sayWhyStopped(len(found.Objectives), found.Converged)
}

func (r *run) warnOfEmptyLines(ctx context.Context, found *cocluster.Result) error {
	const most = 6
	members, err := found.LeftOut(ctx, most)
	if len(members) == 0 {
		return err
	}
	var names []string
	for _, m := range members {
		names = append(names, fmt.Sprintf("%s %.60s", m.Axis, m.ID))
	}
	if more := found.Empty[cocluster.Row] + found.Empty[cocluster.Column] - most; more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	r.warn("empty, and so in no group: " + listed(names))
	return err
}

var coclusterRows = mr.Define("cocluster.rows", func(_ mr.None, members mr.Flow[cocluster.Member]) mr.Flow[table.Batch] {
	return table.Tabulate(members, func(_ *mr.Task, m cocluster.Member, row *table.Row) {
		if row.Text(m.Axis.String()).Text(m.ID); m.Group == cocluster.NoGroup {
			row.Missing(table.Int)
		} else {
			row.Int(int64(m.Group))
		}
	})
})
