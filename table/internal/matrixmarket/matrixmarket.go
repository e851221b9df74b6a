// Package matrixmarket reads a Matrix Market file: as a list of its entries, which are a graph's
// edges, or as a table of its rows, which is sparse unless the file is a dense array.
package matrixmarket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// Format is Matrix Market.
var Format = &format.Format{Names: []string{"mtx"}, Recognise: hasBanner, Open: open}

var syntax = scan.Syntax{Comment: '%'}

const (
	maxSide = math.MaxInt32 - 1
	// A few bytes could declare billions of empty rows. A side may be freeSide long, and beyond that sidePerEntry for each entry.
	freeSide     = 1 << 24
	sidePerEntry = 16
)

// hasBanner accepts a single percent sign too, as many published graphs have.
func hasBanner(start []byte) bool {
	word, _ := format.CutWord(start)
	return bytes.HasPrefix(word, []byte{'%'}) && bytes.EqualFold(bytes.TrimLeft(word, "%"), []byte("MatrixMarket"))
}

// A matrix is what the lines above the entries declare.
type matrix struct {
	File          split.File
	Rows, Columns int
	Entries       int64 // lines below the size line
	// Dense is set if the lines are all the values, column after column, and Pattern if they have no values.
	Dense, Pattern bool
	// Mirror is what multiplies an entry to give the one across the diagonal, or 0 if that is stored too.
	Mirror float64
}

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	if len(in.Source.Files) > 1 {
		return nil, fmt.Errorf("%s: a Matrix Market file is a whole matrix, so only one can be read", in.Name())
	}
	var m matrix
	if err := in.Source.WithHead(ctx, 0, func(head *split.Head) error { return m.readHeader(in, head) }); err != nil {
		return nil, err
	}
	m.File = in.Source.Files[0]
	chunks, err := in.Source.Chunks(ctx, syntax, true)
	if err != nil {
		return nil, err
	}
	if lines := in.Source.FirstRows()[1] - 1; lines != m.Entries {
		return nil, fmt.Errorf("%s has %s of values, but its size line promises %d", in.Name(), message.Counted(lines, "line"), m.Entries)
	}
	in.Layout = fmt.Sprintf("Matrix Market, %d × %d", m.Rows, m.Columns)
	if in.Options.Tuples {
		return m.asEntries(in, chunks), nil
	}
	return m.asRows(ctx, in, entriesJob.Apply(chunks, m))
}

// readHeader reads down to the size line, and moves the file's start past it.
func (m *matrix) readHeader(in *format.Input, head *split.Head) error {
	file := &in.Source.Files[0]
	offset, err := in.AfterSkippedLines(0, head)
	for banner := true; err == nil; {
		var text []byte
		if text, err = format.FirstLines(file.Name, head, offset, 1); err != nil {
			break
		}
		if len(text) == 0 || offset > scan.MaxRecord {
			return fmt.Errorf("%s has no size line", file.Name)
		}
		for line := range bytes.Lines(text) {
			words := strings.Fields(strings.ToLower(string(line)))
			sized := !banner && len(words) > 0 && words[0][0] != '%'
			if banner && len(words) > 0 {
				err, banner = m.readBanner(line, words), false
			} else if sized {
				err = m.readSize(words)
			}
			if err != nil {
				return fmt.Errorf("%s, line %d: %w", file.Name, format.LineAt(head, offset), err)
			}
			offset += len(line)
			if sized {
				format.StartAt(file, head, offset)
				return nil
			}
		}
	}
	return err
}

func (m *matrix) readBanner(line []byte, words []string) error {
	if !hasBanner(line) || len(words) != 5 || words[1] != "matrix" || words[2] != "coordinate" && words[2] != "array" {
		return errors.New("a Matrix Market file starts with a line such as %%MatrixMarket matrix coordinate real general")
	}
	if !slices.Contains([]string{"real", "double", "integer", "unsigned-integer", "pattern"}, words[3]) {
		return fmt.Errorf("the values are %s, and only real numbers can be read", message.Excerpt(words[3]))
	}
	mirror, known := map[string]float64{"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}[words[4]]
	if !known {
		return fmt.Errorf("the symmetry %s is not known", message.Excerpt(words[4]))
	}
	m.Dense, m.Mirror = words[2] == "array", mirror
	m.Pattern = words[3] == "pattern" && !m.Dense
	return nil
}

func (m *matrix) readSize(words []string) error {
	var sizes []int64
	for _, word := range words {
		if size, err := strconv.ParseUint(word, 10, 56); err == nil {
			sizes = append(sizes, int64(size))
		}
	}
	if len(sizes) != len(words) || m.Dense && len(sizes) != 2 || !m.Dense && len(sizes) != 3 {
		return errors.New("the size line must give the rows, the columns and, unless the matrix is an array, the entries")
	}
	rows, columns := sizes[0], sizes[1]
	switch {
	case rows == 0 || columns == 0:
		return format.ErrNoRows
	case max(rows, columns) > maxSide:
		return fmt.Errorf("a side of the matrix is over the limit of %d", maxSide)
	case m.Mirror != 0 && rows != columns:
		return errors.New("a symmetric matrix must be square")
	case !m.Dense:
		m.Entries = sizes[2]
	case m.Mirror == 0:
		m.Entries = rows * columns
	default:
		m.Entries = rows * (rows + int64(m.Mirror)) / 2 // A skew-symmetric matrix has no diagonal.
	}
	if max(rows, columns) > max(freeSide, sidePerEntry*m.Entries) {
		return fmt.Errorf("a side of over %d is past the limit of %d for each entry", freeSide, sidePerEntry)
	}
	m.Rows, m.Columns = int(rows), int(columns)
	return nil
}

// asEntries reads the matrix as the columns row, column and value.
func (m *matrix) asEntries(in *format.Input, chunks mr.Dataset[split.Chunk]) format.Reader {
	in.Columns = []format.InputColumn{{Name: "row"}, {Name: "column"}}
	in.Bipartite = m.Rows != m.Columns
	if !in.Bipartite {
		in.Nodes = m.Rows
	}
	if !m.Pattern {
		in.Columns = append(in.Columns, format.InputColumn{Name: "value", Numeric: true, Kind: format.Numeral})
	}
	return func(_ context.Context, r format.Reading) (format.Rows, error) {
		return format.Rows{Blocks: tuplesJob.Apply(chunks, readParams{r, *m})}, nil
	}
}

type readParams struct {
	Reading format.Reading
	Matrix  matrix
}

var tuplesJob = mr.Define("parse.mtx.entries", func(p readParams, chunks mr.Flow[split.Chunk]) mr.Flow[format.Block] {
	return mr.MapBlocks(chunks, func(t *mr.Task, chunks []split.Chunk, out *mr.Out[format.Block]) error {
		b, parser := format.BuilderFor(t, &p.Reading), mr.Scratch[entryParser](t)
		for _, chunk := range chunks {
			entries, err := parser.parse(&p.Matrix, chunk)
			if err != nil {
				return err
			}
			first := chunk.Row
			if p.Matrix.Mirror != 0 {
				first = 2*first - 1 // A line stands for up to two rows.
			}
			b.Begin(first, len(entries))
			for row, e := range entries {
				cells := [...]float64{float64(e.Row + 1), float64(e.Column + 1), e.Value}
				for column, x := range cells[:len(b.Uses)] {
					if b.SetNumber(row, column, x) {
						b.SetSpelling(row, column, format.NumberCell(x))
					}
				}
			}
			if bad := b.Finish(t, out); bad != nil {
				return bad.At(p.Matrix.File.Name, b.Names)
			}
		}
		return nil
	})
})
