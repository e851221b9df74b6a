package matrixmarket

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// An entry is a value that is not zero. Its row and column count from 0.
type entry struct {
	Row, Column uint32
	Value       float64
}

var entriesJob = mr.Define("parse.mtx", func(m matrix, chunks mr.Flow[split.Chunk]) mr.Flow[entry] {
	return mr.MapBlocks(chunks, func(t *mr.Task, chunks []split.Chunk, out *mr.Out[entry]) error {
		for _, chunk := range chunks {
			entries, err := mr.Scratch[entryParser](t).parse(&m, chunk)
			if err != nil {
				return err
			}
			out.EmitBlock(entries)
		}
		return nil
	})
})

type entryParser struct {
	scanner scan.Scanner
	entries []entry
}

// parse returns a chunk's entries, with their mirror images. They last until the next call.
func (p *entryParser) parse(m *matrix, chunk split.Chunk) ([]entry, error) {
	p.scanner.Reset(syntax)
	p.entries = p.entries[:0]
	var row, column int
	if m.Dense {
		row, column = m.position(chunk.Row - 1)
	}
	for start, line := range p.scanner.Rows(chunk.Bytes) {
		e, err := m.readEntry(line)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", m.File.Name, chunk.Line+int64(bytes.Count(chunk.Bytes[:start], []byte{'\n'})), err)
		}
		if m.Dense {
			e.Row, e.Column = uint32(row), uint32(column)
			row++
			if row == m.Rows {
				column++
				row = m.firstStoredRow(column)
			}
		}
		if e.Value == 0 {
			continue
		}
		p.entries = append(p.entries, e)
		if m.Mirror != 0 && e.Row != e.Column {
			p.entries = append(p.entries, entry{e.Column, e.Row, m.Mirror * e.Value})
		}
	}
	return p.entries, nil
}

// firstStoredRow returns where a column of a dense array starts, since a symmetric one stores only its lower triangle.
func (m *matrix) firstStoredRow(column int) int {
	switch m.Mirror {
	case 1:
		return column
	case -1:
		return column + 1
	}
	return 0
}

// position returns the place of a dense array's value, given how many come before it.
func (m *matrix) position(before int64) (row, column int) {
	for ; column < m.Columns && before >= int64(m.Rows-m.firstStoredRow(column)); column++ {
		before -= int64(m.Rows - m.firstStoredRow(column))
	}
	return m.firstStoredRow(column) + int(before), column
}

func (m *matrix) readEntry(line []byte) (e entry, err error) {
	if !m.Dense {
		if e.Row, line, err = cutIndex(line, "row", m.Rows); err != nil {
			return e, err
		}
		if e.Column, line, err = cutIndex(line, "column", m.Columns); err != nil {
			return e, err
		}
	}
	e.Value = 1
	if !m.Pattern {
		if e.Value, line, err = cutValue(line); err != nil {
			return e, err
		}
	}
	if extra, _ := format.CutWord(line); len(extra) > 0 {
		return e, fmt.Errorf("%s follows the entry", message.Excerpt(string(extra)))
	}
	return e, nil
}

func cutIndex(line []byte, axis string, most int) (index uint32, rest []byte, err error) {
	word, rest := format.CutWord(line)
	n, err := strconv.Atoi(string(word))
	if err != nil || n < 1 || n > most {
		return 0, nil, fmt.Errorf("%s is not a %s from 1 to %d", message.Excerpt(string(word)), axis, most)
	}
	return uint32(n - 1), rest, nil
}

// cutValue gives NaN for a missing value.
func cutValue(line []byte) (x float64, rest []byte, err error) {
	word, rest := format.CutWord(line)
	if len(word) == 0 {
		return 0, nil, errors.New("the entry has no value")
	}
	x, size := number.Prefix(word, '.')
	if size < len(word) {
		x, err = strconv.ParseFloat(string(word), 64)
	}
	if err != nil || math.IsInf(x, 0) {
		return 0, nil, fmt.Errorf("%s is not a finite number", message.Excerpt(string(word)))
	}
	return x, rest, nil
}
