// Package libsvm reads sparse rows of the form "label index:value index:value".
package libsvm

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// Format is the text format of LIBSVM and SVMlight.
var Format = &format.Format{Names: []string{"libsvm", "svm", "svmlight"}, Recognise: looksLikeLIBSVM, Open: open}

const maxIndex = math.MaxInt32 - 1

var syntax = scan.Syntax{Comment: '#'}

// looksLikeLIBSVM reports whether most lines have a numeric label and then pairs. A pair with a
// leading zero, such as 09:30, is taken for a time of day.
func looksLikeLIBSVM(start []byte) bool {
	if end := bytes.LastIndexAny(start, " \n"); end > 0 && len(start) > 1<<12 {
		start = start[:end] // The last pair may be cut short.
	}
	var rows format.SparseRows
	good, bad := 0, 0
	for line := range bytes.Lines(start) {
		line = bytes.TrimSpace(line)
		label, pairs := cutLabel(line)
		_, status := number.Style{}.Parse(label)
		switch {
		case len(line) == 0, line[0] == '#', status == number.Valid && len(pairs) == 0:
		case hasPaddedNumber(pairs):
			return false
		case status == number.Valid && appendPairs(&rows, pairs) == nil:
			good++
		default:
			bad++
		}
	}
	return good > 4*bad && len(rows.Values) > 0
}

func hasPaddedNumber(pairs []byte) bool {
	for i := 0; i+2 < len(pairs); i++ {
		if (pairs[i] <= ' ' || pairs[i] == ':') && pairs[i+1] == '0' && pairs[i+2]-'0' <= 9 {
			return true
		}
	}
	return false
}

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	in.Columns = []format.InputColumn{{Name: "label"}}
	in.Sparse = true
	in.Layout = "LIBSVM"
	err := format.SampleLines(ctx, in, syntax, in.AfterSkippedLines, func(_ int, line []byte) {
		label, _ := cutLabel(line)
		in.Columns[0].Sample = append(in.Columns[0].Sample, string(label))
	})
	format.InferFromSamples(in.Columns)
	in.Columns[0].Numbers = in.Columns[0].Evidence.OnlyNumbers()
	return func(ctx context.Context, r format.Reading) (format.Rows, error) {
		rows, err := parser.Read(ctx, in, r, syntax, mr.None{})
		if err == nil && r.Sparse {
			rows.SparseWidth, err = sparseWidthJob.Apply(rows.Blocks, mr.None{}).One(ctx)
		}
		return rows, err
	}, err
}

// sparseWidthJob gives one more than the highest column. An index is its own column, so
// that files agree whether or not they happen to use index 0.
var sparseWidthJob = mr.Define("width", func(_ mr.None, blocks mr.Flow[format.Block]) mr.Flow[int] {
	return mr.Aggregate(blocks, mr.Aggregator[format.Block, int]{
		Zero: func() int { return 1 },
		Add: func(_ *mr.Task, width *int, blocks []format.Block) {
			for _, b := range blocks {
				if len(b.Sparse.Columns) > 0 {
					*width = max(*width, int(slices.Max(b.Sparse.Columns))+1)
				}
			}
		},
		Merge: func(width, other *int) { *width = max(*width, *other) },
		Exact: true,
	})
})

var parser = format.DefineLineParser("parse.libsvm", func(t *mr.Task, _ *mr.None, chunk split.Chunk, scanner *scan.Scanner, b *format.Builder) {
	pool := mr.Scratch[format.StringPool](t)
	sparse := &b.Block.Sparse
	row := 0
	for _, line := range scanner.Rows(chunk.Bytes) {
		label, pairs := cutLabel(line)
		b.Set(row, 0, pool.Keep(label))
		if !utf8.Valid(label) {
			b.Reject(row, 0, func() error { return format.ErrNotUTF8 })
		}
		if err := appendPairs(sparse, pairs); err != nil {
			b.Reject(row, format.WholeRow, func() error { return err })
		}
		sparse.Ends = append(sparse.Ends, uint32(len(sparse.Values)))
		row++
	}
	if !b.Sparse {
		sparse.Reset()
	}
})

// cutLabel leaves out a comment and a query id. A line may lack its label.
func cutLabel(line []byte) (label, pairs []byte) {
	line, _, _ = bytes.Cut(line, []byte{'#'})
	label, pairs = format.CutWord(line)
	if bytes.IndexByte(label, ':') >= 0 {
		label, pairs = nil, line
	}
	if word, rest := format.CutWord(pairs); bytes.HasPrefix(word, []byte("qid:")) {
		pairs = rest
	}
	return label, pairs
}

// appendPairs appends the values of a row that are not zero, by rising index.
func appendPairs(rows *format.SparseRows, text []byte) error {
	start := len(rows.Values)
	last := -1
	rising := true
	zeros := false
	for at := 0; at < len(text); at++ {
		if text[at] <= ' ' {
			continue
		}
		index, x, n, err := readPair(text[at:])
		if err != nil {
			return err
		}
		rows.Columns = append(rows.Columns, uint32(index))
		rows.Values = append(rows.Values, x)
		rising = rising && index > last
		zeros = zeros || x == 0
		last = index
		at += n
	}
	row := sparseCells{rows.Columns[start:], rows.Values[start:]}
	if !rising {
		sort.Sort(row)
		for i := 1; i < row.Len(); i++ {
			if row.columns[i] == row.columns[i-1] {
				return fmt.Errorf("index %d comes twice", row.columns[i])
			}
		}
	}
	if zeros {
		rows.Columns = rows.Columns[:start]
		rows.Values = rows.Values[:start]
		for i, x := range row.values {
			if x != 0 {
				rows.Columns = append(rows.Columns, row.columns[i])
				rows.Values = append(rows.Values, x)
			}
		}
	}
	return nil
}

// readPair reads the n bytes of index:value that start text. A missing value is NaN.
func readPair(text []byte) (index int, x float64, n int, err error) {
	for ; n < len(text) && text[n]-'0' <= 9 && index <= maxIndex; n++ {
		index = 10*index + int(text[n]-'0')
	}
	paired := n > 0 && n+1 < len(text) && text[n] == ':' && text[n+1] > ' '
	if paired && index <= maxIndex {
		x, size := number.Prefix(text[n+1:], '.')
		if end := n + 1 + size; size > 0 && (end == len(text) || text[end] <= ' ') {
			return index, x, end, nil
		}
	}
	pair, _ := format.CutWord(text)
	switch {
	case index > maxIndex:
		return 0, 0, 0, fmt.Errorf("the index in %s is over the limit of %d", message.Excerpt(string(pair)), maxIndex)
	case !paired:
		return 0, 0, 0, fmt.Errorf("%s is not index:value", message.Excerpt(string(pair)))
	}
	x, err = pointNumber(pair[n+1:])
	if err != nil {
		err = fmt.Errorf("at index %d, %w", index, err)
	}
	return index, x, len(pair), err
}

// pointNumber reads a number in a format that allows only a decimal point. A missing one is NaN.
func pointNumber(cell []byte) (float64, error) {
	switch x, status := (number.Style{}).Parse(cell); {
	case status == number.Missing:
		return math.NaN(), nil
	case status == number.Infinite:
		return math.NaN(), fmt.Errorf("%s is infinite", message.Excerpt(string(cell)))
	case status == number.Valid && bytes.IndexByte(cell, ',') < 0:
		return x, nil
	}
	return math.NaN(), fmt.Errorf("%s is not a number", message.Excerpt(string(cell)))
}

// sparseCells sorts a row by column.
type sparseCells struct {
	columns []uint32
	values  []float64
}

func (c sparseCells) Len() int           { return len(c.columns) }
func (c sparseCells) Less(i, j int) bool { return c.columns[i] < c.columns[j] }
func (c sparseCells) Swap(i, j int) {
	c.columns[i], c.columns[j] = c.columns[j], c.columns[i]
	c.values[i], c.values[j] = c.values[j], c.values[i]
}
