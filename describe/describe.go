// Package describe sums up each column of a table, in one pass and bounded memory.
package describe

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// MaxSparseColumns is the most columns that a sparse table may have for them to be described.
const MaxSparseColumns = 1024

// minColumnBytes is what a column's sums take with few rows, in the tasks and in the driver together.
const minColumnBytes = 16 << 10

// A Column is what is known of one column.
type Column struct {
	Name string
	// Numeric is set if the column was read as numbers, as dates are too.
	Numeric bool
	// Verdict is what the table's first rows decided. It is empty for [Data].
	Verdict column.Verdict
	// Count is how many cells have a value, and Missing how many do not.
	Count, Missing int64
	// Unreadable counts the cells of a numeric column that are neither numbers nor missing, and Examples holds the first few.
	Unreadable int64
	Examples   []string
	// Distinct is the number of different values. The counters of all columns hold about a
	// million between them; past that, those with more than their share become Estimated.
	Distinct  int64
	Estimated bool
	// Commonest is the least of the most frequent values. In an Estimated column it is
	// the likeliest to be so, or empty if no value stands out.
	Commonest string
	// These are NaN for text, and where there are too few values. The deviation is over n−1.
	Min, Mean, Deviation, Max float64
	// The quartiles are exact unless Sampled is set, which is then how many values they were taken from.
	Q1, Median, Q3 float64
	Sampled        int
}

// Input describes some columns of a table, by their indices in its Columns. NA and the
// like count as missing in text too, and a cell that is no number is counted and not an error.
// In a sparse table of at most [MaxSparseColumns],
// the sparse columns follow; finding its width takes one more pass.
func Input(ctx context.Context, in *table.Input, columns []int) ([]Column, error) {
	request := table.Request{Sparse: in.Sparse(), KeepMissing: true, Unnumbered: true, Lenient: true}
	plan := make([]source, len(columns))
	for i, at := range columns {
		c := in.Columns()[at]
		plan[i] = source{Name: c.Name, Number: -1, Text: -1}
		// Dates whose order is in doubt are described as text, as are numbers whose decimal mark is.
		numeric := (c.Numeric || c.Role == column.Date) && c.Doubt == nil
		if numeric {
			plan[i].Number = len(request.Numbers)
			request.Numbers = append(request.Numbers, at)
		}
		if !numeric || slices.ContainsFunc(c.Sample, mayBeID) {
			plan[i].Text = len(request.Labels)
			request.Labels = append(request.Labels, at)
		}
	}
	data, err := in.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	described, err := describe(ctx, data, plan)
	if err != nil {
		return nil, err
	}
	for i, at := range columns {
		c := &described[i]
		c.Verdict = in.Columns()[at].Verdict
		if x, err := strconv.ParseFloat(c.Commonest, 64); err == nil && c.Verdict.Role == column.Date {
			c.Commonest = column.FormatDate(x, c.Verdict.Notation.Dates)
		}
	}
	return described, quoteUnreadable(ctx, in, columns, described)
}

// quoteUnreadable finds the examples, in one more pass if there are any.
func quoteUnreadable(ctx context.Context, in *table.Input, columns []int, described []Column) error {
	const examples = 3
	var faulty []int
	var quoting []*Column
	for i, at := range columns {
		if described[i].Unreadable > 0 {
			faulty, quoting = append(faulty, at), append(quoting, &described[i])
		}
	}
	if faulty == nil {
		return nil
	}
	cells, err := in.UnreadableCells(ctx, faulty, examples)
	for k := range cells {
		quoting[k].Examples = cells[k]
	}
	return err
}

// mayBeID reports whether a number is of a sort that floats confuse, as they do 007 and 7.
func mayBeID(cell string) bool {
	const exactDigits = 15
	digits := strings.TrimLeft(cell, "+-")
	return number.IsDigits(digits) && (len(digits) > exactDigits || len(digits) > 1 && digits[0] == '0')
}

// Data describes the numeric columns of a table, then its text columns, then any sparse ones as [Input] does.
func Data(ctx context.Context, data table.Data) ([]Column, error) {
	var plan []source
	for i, name := range data.Numbers {
		plan = append(plan, source{Name: name, Number: i, Text: -1})
	}
	for i, name := range data.Text {
		plan = append(plan, source{Name: name, Number: -1, Text: i})
	}
	return describe(ctx, data, plan)
}

func describe(ctx context.Context, data table.Data, plan []source) ([]Column, error) {
	p := layout{Sources: plan, Numbers: len(data.Numbers), Memory: data.Session().Memory()}
	if data.Sparse && data.Width <= MaxSparseColumns {
		p.Sparse = data.Width
		for i := range p.Sparse {
			p.Sources = append(p.Sources, source{Name: strconv.Itoa(i), Number: p.Numbers + i, Text: -1})
		}
	}
	if err := data.Session().Fit("the tallies of the columns", minColumnBytes*float64(len(p.Sources))); err != nil {
		return nil, err
	}
	sums, err := job.Apply(data.Blocks, p).One(ctx)
	if err != nil {
		return nil, err
	}
	sums.Second.finish()
	columns := make([]Column, len(p.Sources))
	for i, from := range p.Sources {
		columns[i] = sums.First[i].column(from, &sums.Second[i])
	}
	// A file that counts its indices from 1 has no column 0.
	first := len(plan)
	if p.Sparse > 0 && columns[first].Min == 0 && columns[first].Max == 0 {
		columns = slices.Delete(columns, first, first+1)
	}
	return columns, nil
}

func (s *summary) column(from source, values *counter) Column {
	c := Column{
		Name: from.Name, Numeric: from.Number >= 0, Count: s.count, Missing: s.missing, Unreadable: s.unreadable,
		Distinct: min(values.distinct(), s.count), Estimated: values.sketched(),
		Min: math.NaN(), Mean: math.NaN(), Deviation: math.NaN(), Max: math.NaN(),
	}
	counts := values.counted
	if c.Estimated {
		counts = s.frequent.winners
	}
	if from.Text >= 0 {
		c.Commonest = textOfKey(commonest(counts, table.CompareIDs))
	} else if key := commonest(counts, func(a, b string) int { return cmp.Compare(floatOfKey(a), floatOfKey(b)) }); key != "" {
		c.Commonest = string(number.AppendFloat(nil, floatOfKey(key)))
	}
	if n := float64(s.moments.Count); n > 0 {
		c.Min, c.Mean, c.Max = s.least, s.moments.Mean()[0], s.most
		c.Deviation = s.moments.Squares(0).Root(n - 1)
	}
	numbers := s.sample.counted
	if from.Text < 0 && !c.Estimated {
		numbers = values.countedNumbers
	} else if s.sample.floor > 0 {
		c.Sampled = s.sample.heldFrom(0)
	}
	c.Q1, c.Median, c.Q3 = quartiles(nearQuartiles(numbers, s.least, s.most))
	return c
}

// commonest returns the least of the keys with the highest count.
func commonest(counts iter.Seq2[string, int64], compare func(a, b string) int) (best string) {
	var most int64
	for key, count := range counts {
		if count > most || count == most && compare(key, best) < 0 {
			best, most = key, count
		}
	}
	return best
}
