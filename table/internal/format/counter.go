package format

import (
	"strconv"

	"github.com/quarry/quarry/mr"
)

// A Counter is one of the things that tasks count in a reading.
type Counter string

// The counters.
const (
	UsedRows       Counter = "used"       // rows that reach the job
	MissingRows    Counter = "missing"    // rows left out for a missing value
	IncompleteRows Counter = "incomplete" // used rows that table.Data.Complete then left out
	KeptCells      Counter = "kept"       // missing cells in rows that reach the job, by column
	LostCells      Counter = "lost"       // missing cells that cost their rows, by column
	BadRows        Counter = "bad"        // rows left out as bad
	TotalRows      Counter = "totals"     // rows that look like a spreadsheet's total
	HeaderRows     Counter = "headers"    // rows that repeat the header
	NewKeyRows     Counter = "keys"       // rows with a key that the first rows lack
	CommentLines   Counter = "comments"   // comments among the rows
	OmittedTotals  Counter = "omitted"    // totals left out past the sample
	WeightedRows   Counter = "weighted"   // rows with a weight that is not used
)

// Name returns the name of the session's counter for a reading.
func (c Counter) Name(reading int64) string {
	return "table." + string(c) + "." + strconv.FormatInt(reading, 10)
}

// Add counts n more.
func (c Counter) Add(t *mr.Task, reading int64, n int) {
	if n > 0 {
		t.Count(c.Name(reading), int64(n))
	}
}

// CountAsMissing counts as missing n rows that a [Builder] has counted as used.
func CountAsMissing(t *mr.Task, reading int64, n int) {
	if n > 0 {
		t.Count(UsedRows.Name(reading), -int64(n))
		MissingRows.Add(t, reading, n)
	}
}

// Of returns the counter for one column.
func (c Counter) Of(column int) Counter { return c + Counter("."+strconv.Itoa(column)) }
