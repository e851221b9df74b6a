package table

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
	"github.com/quarry/quarry/table/internal/split"
)

func init() {
	registerFormat(&inputFormat{names: []string{"libsvm", "svm", "svmlight"}, recognise: looksLikeLIBSVM, open: openLIBSVM})
}

const maxLIBSVMIndex = math.MaxInt32 - 1

var libsvmSyntax = scan.Syntax{Comment: '#'}

// looksLikeLIBSVM wants a numeric label and pairs on most lines. An index with a leading zero is a time of day.
func looksLikeLIBSVM(start []byte) bool {
	if end := bytes.LastIndexAny(start, " \n"); end > 0 && len(start) > 1<<12 {
		start = start[:end] // The last pair may be cut short.
	}
	var rows SparseRows
	good, bad := 0, 0
	for line := range bytes.Lines(start) {
		line = bytes.TrimSpace(line)
		label, pairs := cutLIBSVMLabel(line)
		_, status := number.Style{}.Parse(label)
		switch {
		case len(line) == 0, line[0] == '#', status == number.Valid && len(pairs) == 0:
		case hasPaddedNumber(pairs):
			return false
		case status == number.Valid && appendLIBSVMPairs(&rows, pairs) == nil:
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

func openLIBSVM(ctx context.Context, in *Input) (formatReader, error) {
	in.columns, in.sparse, in.layout = []InputColumn{{Name: "label"}}, true, "LIBSVM"
	err := sampleLines(ctx, in, libsvmSyntax, in.afterSkippedLines, func(_ int, line []byte) {
		label, _ := cutLIBSVMLabel(line)
		in.columns[0].Sample = append(in.columns[0].Sample, string(label))
	})
	typeFromSamples(in.columns, ".")
	return func(ctx context.Context, r reading, data *Data) (err error) {
		if data.Blocks, err = libsvmParser.blocks(ctx, in, r, libsvmSyntax, mr.None{}); err == nil && r.Sparse {
			data.Width, err = sparseWidthJob.Apply(data.Blocks, mr.None{}).One(ctx)
		}
		return err
	}, err
}

// sparseWidthJob gives one more than the highest column. An index is its own column, so
// that files agree whether or not they happen to use index 0.
var sparseWidthJob = mr.Define("width", func(_ mr.None, blocks mr.Flow[Block]) mr.Flow[int] {
	return mr.Aggregate(blocks, mr.Aggregator[Block, int]{
		Zero: func() int { return 1 },
		Add: func(_ *mr.Task, width *int, blocks []Block) {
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

var libsvmParser = defineLineParser("parse.libsvm", func(t *mr.Task, _ *mr.None, chunk split.Chunk, scanner *scan.Scanner, b *rowBuilder) {
	kept, sparse, row := mr.Scratch[stringPool](t), &b.block.Sparse, 0
	for _, line := range scanner.Rows(chunk.Bytes) {
		label, pairs := cutLIBSVMLabel(line)
		if b.set(row, 0, kept.keep(label)); !utf8.Valid(label) {
			b.reject(row, 0, func() error { return errNotUTF8 })
		}
		if err := appendLIBSVMPairs(sparse, pairs); err != nil {
			b.reject(row, wholeRow, func() error { return err })
		}
		sparse.Ends = append(sparse.Ends, uint32(len(sparse.Values)))
		row++
	}
	if !b.Sparse {
		*sparse = SparseRows{sparse.Ends[:0], sparse.Columns[:0], sparse.Values[:0]}
	}
})

// cutWord returns the first run of bytes that are not white space, and what follows it.
func cutWord(text []byte) (word, rest []byte) {
	start := 0
	for start < len(text) && text[start] <= ' ' {
		start++
	}
	end := start
	for end < len(text) && text[end] > ' ' {
		end++
	}
	return text[start:end], text[end:]
}

// cutLIBSVMLabel leaves out a comment and a query id. A line may lack its label.
func cutLIBSVMLabel(line []byte) (label, pairs []byte) {
	line, _, _ = bytes.Cut(line, []byte{'#'})
	if label, pairs = cutWord(line); bytes.IndexByte(label, ':') >= 0 {
		label, pairs = nil, line
	}
	if word, rest := cutWord(pairs); bytes.HasPrefix(word, []byte("qid:")) {
		pairs = rest
	}
	return label, pairs
}

// appendLIBSVMPairs appends the values of a row that are not zero, by rising index.
func appendLIBSVMPairs(rows *SparseRows, text []byte) error {
	start, last, rising, zeros := len(rows.Values), -1, true, false
	for at := 0; at < len(text); at++ {
		if text[at] <= ' ' {
			continue
		}
		index, x, n, err := readLIBSVMPair(text[at:])
		if err != nil {
			return err
		}
		rows.Columns, rows.Values = append(rows.Columns, uint32(index)), append(rows.Values, x)
		at, last, rising, zeros = at+n, index, rising && index > last, zeros || x == 0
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
		rows.Columns, rows.Values = rows.Columns[:start], rows.Values[:start]
		for i, x := range row.values {
			if x != 0 {
				rows.Columns, rows.Values = append(rows.Columns, row.columns[i]), append(rows.Values, x)
			}
		}
	}
	return nil
}

// readLIBSVMPair reads the n bytes of index:value that start text. A missing value is NaN.
func readLIBSVMPair(text []byte) (index int, x float64, n int, err error) {
	for ; n < len(text) && text[n]-'0' <= 9 && index <= maxLIBSVMIndex; n++ {
		index = 10*index + int(text[n]-'0')
	}
	paired := n > 0 && n+1 < len(text) && text[n] == ':' && text[n+1] > ' '
	if paired && index <= maxLIBSVMIndex {
		x, size := number.Prefix(text[n+1:], '.')
		if end := n + 1 + size; size > 0 && (end == len(text) || text[end] <= ' ') {
			return index, x, end, nil
		}
	}
	pair, _ := cutWord(text)
	switch {
	case index > maxLIBSVMIndex:
		return 0, 0, 0, fmt.Errorf("the index in %s is over the limit of %d", excerpt(string(pair)), maxLIBSVMIndex)
	case !paired:
		return 0, 0, 0, fmt.Errorf("%s is not index:value", excerpt(string(pair)))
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
		return math.NaN(), fmt.Errorf("%s is infinite", excerpt(string(cell)))
	case status == number.Valid && bytes.IndexByte(cell, ',') < 0:
		return x, nil
	}
	return math.NaN(), fmt.Errorf("%s is not a number", excerpt(string(cell)))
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
