package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/jsonline"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

var errNotObject = errors.New("the line is not a JSON object")

// A lineWalker hands the values of a line to their columns.
type lineWalker struct {
	jsonline.Scanner
	cells interface {
		// take is given a value as it was written.
		take(column int, value []byte)
		// reject is told that a value does not have the shape that the first rows had.
		reject(column int, cause error)
	}
	// newKeys lists those of the line's keys that the tree lacks, each followed by a comma.
	newKeys []byte
	// anyCase is set in files after the first, whose keys are matched as the columns of other formats are.
	anyCase bool
}

func (w *lineWalker) walk(line []byte, root *field) {
	w.Reset(line)
	w.newKeys = w.newKeys[:0]
	if w.Peek() != '{' {
		w.cells.reject(format.WholeRow, errNotObject)
		return
	}
	w.object(root)
	if err := w.Finish(); err != nil {
		w.cells.reject(format.WholeRow, err)
	}
}

// object first tries the key that usually comes next, which spares a map lookup.
func (w *lineWalker) object(f *field) {
	index := -1
	for more := w.Enter(); more; more = w.Next('}') {
		index++
		known := index < len(f.Fields) && w.SkipOpening(f.Fields[index].Opening)
		listed := len(w.newKeys)
		if !known {
			key := w.Key()
			index, known = f.Indices[string(key)]
			if !known && w.anyCase {
				index, known = f.Folded[strings.ToLower(string(key))]
			}
			if !known {
				w.newKeys = append(append(w.newKeys, key...), ',')
			}
		}
		if known {
			w.value(&f.Fields[index])
		} else if w.Value()[0] == 'n' {
			w.newKeys = w.newKeys[:listed]
		}
	}
}

func (w *lineWalker) value(f *field) {
	switch {
	case len(f.Fields) == 0 && f.Members == 0:
		value := w.Value()
		w.cells.take(f.Column, value)
		for i := range f.Copies {
			w.cells.take(f.Column+1+i, value)
		}
	case len(f.Fields) > 0 && w.Peek() == '{':
		w.object(f)
	case f.Members > 0 && w.Peek() == '[':
		length := 0
		for more := w.Enter(); more; more = w.Next(']') {
			member := w.Value()
			if length < f.Members {
				w.cells.take(f.Column+length, member)
			}
			length++
		}
		if length != f.Members {
			w.rejectAll(f, format.VectorLengthError(length, f.Members))
		}
	default:
		if w.Value()[0] != 'n' {
			w.rejectAll(f, fmt.Errorf("%s does not hold the list or object that it does in the first rows", message.Excerpt(f.Key)))
		}
	}
}

func (w *lineWalker) rejectAll(f *field, cause error) {
	for i := range f.Fields {
		w.rejectAll(&f.Fields[i], cause)
	}
	for i := 0; len(f.Fields) == 0 && i < max(f.Members, 1); i++ {
		w.cells.reject(f.Column+i, cause)
	}
}

func isJSONNumber(value []byte) bool {
	return value[0]-'0' <= 9 || value[0] == '-' || value[0] == 'N' || value[0] == 'I'
}

// appendCell appends a value as a cell: a string's text, nothing for null, and otherwise the JSON itself.
func appendCell(dst, value []byte) []byte {
	switch value[0] {
	case '"':
		return jsonline.AppendString(dst, value)
	case 'n', 'N':
		return dst
	}
	return append(dst, value...)
}

var parser = format.DefineLineParser("parse.jsonl", func(t *mr.Task, root *field, chunk split.Chunk, scanner *scan.Scanner, b *format.Builder) {
	rows := mr.Scratch[rowParser](t)
	rows.b = b
	rows.row = 0
	rows.walker.cells = rows
	rows.walker.anyCase = chunk.File > 0
	b.Clear()
	valid := utf8.Valid(chunk.Bytes)
	withNewKeys := 0
	for start, line := range scanner.Rows(chunk.Bytes) {
		rows.lineStart = start
		if !valid && !utf8.Valid(line) {
			rows.reject(format.WholeRow, format.ErrNotUTF8)
		} else {
			rows.walker.walk(line, root)
			if len(rows.walker.newKeys) > 0 {
				withNewKeys++
			}
		}
		for i, field := range b.Fields {
			if field.Kind == format.TextList {
				c := &b.Block.Original[i]
				c.Ends = append(c.Ends, uint32(len(c.Text)))
			}
		}
		rows.row++
	}
	rows.readNumbers(chunk.Bytes)
	format.NewKeyRows.Add(t, b.ID, withNewKeys)
})

// rowParser puts values in the current row of a block.
type rowParser struct {
	b      *format.Builder
	row    int
	walker lineWalker
	text   []byte
	pool   format.StringPool

	// The cells that go in Block.Numbers are read together, once their bounds in the chunk are known.
	lineStart           int
	starts, ends, slots []uint32
	numbers             []float64
}

func (r *rowParser) reject(column int, cause error) {
	if column == format.WholeRow || r.b.Wants(column) {
		r.b.Reject(r.row, column, func() error { return cause })
	}
}

func (r *rowParser) take(column int, value []byte) {
	b, use := r.b, &r.b.Uses[column]
	if end := r.walker.Offset(); end > 0 {
		for _, slot := range use.Numbers {
			r.starts, r.ends = append(r.starts, uint32(r.lineStart+end-len(value))), append(r.ends, uint32(r.lineStart+end))
			r.slots = append(r.slots, uint32(r.row*len(b.Numbers)+slot))
		}
	}
	for _, slot := range use.Text {
		b.Block.Text[slot][r.row] = r.cell(value)
	}
	switch {
	case !b.Original:
	case b.Fields[column].Kind == format.TextList:
		r.takeList(&b.Block.Original[column], value)
	default:
		b.SetOriginal(r.row, column, r.cell(value))
		if value[0] == '"' && b.Fields[column].Kind == format.Text {
			b.Block.Original[column].Missing[r.row] = false // An empty string is not null.
		}
	}
}

func (r *rowParser) readNumbers(text []byte) {
	b := r.b
	r.numbers = codec.Resized(r.numbers, len(r.slots))
	number.ParseCells(r.numbers, text, r.starts, r.ends, '.')
	for i, x := range r.numbers {
		slot := int(r.slots[i])
		if math.IsNaN(x) {
			r.row = slot / len(b.Numbers)
			x = r.number(b.Numbers[slot%len(b.Numbers)], text[r.starts[i]:r.ends[i]])
		}
		b.Block.Numbers[slot] = x
	}
	r.starts = r.starts[:0]
	r.ends = r.ends[:0]
	r.slots = r.slots[:0]
}

// number reads a JSON number with a decimal point, whatever mark the column's strings have.
func (r *rowParser) number(i int, value []byte) float64 {
	r.text = appendCell(r.text[:0], value)
	if !isJSONNumber(value) {
		return r.b.ParseNumber(r.row, i, r.text)
	}
	x, status := number.Style{}.Parse(r.text)
	if status == number.Valid {
		return x
	}
	if status == number.Missing {
		return math.NaN()
	}
	return r.b.RejectNumber(r.row, i, func() error { return format.NotANumber(value, status, column.Notation{}) })
}

func (r *rowParser) cell(value []byte) string {
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return r.pool.Keep(value[1 : len(value)-1])
	}
	r.text = appendCell(r.text[:0], value)
	return r.pool.Keep(r.text)
}

// takeList appends a list to a column of Block.Original. Any other value is a list of one.
func (r *rowParser) takeList(c *format.Column, value []byte) {
	c.Missing[r.row] = value[0] == 'n'
	if value[0] != '[' {
		c.Text = append(c.Text, r.cell(value))
		return
	}
	var list jsonline.Scanner
	list.Reset(value)
	for more := list.Enter(); more; more = list.Next(']') {
		c.Text = append(c.Text, r.cell(list.Value()))
	}
}
