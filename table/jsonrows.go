package table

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
	"github.com/quarry/quarry/table/internal/jsonline"
	"github.com/quarry/quarry/table/internal/split"
)

var errNotJSONObject = errors.New("the line is not a JSON object")

// A jsonWalker hands the values of a line to their columns.
type jsonWalker struct {
	jsonline.Scanner
	cells interface {
		// take is given a value as it was written.
		take(column int, value []byte)
		// reject is told that a value does not have the shape that the first rows had.
		reject(column int, cause error)
	}
	// newKeys is set when the line has a key that the first rows did not.
	newKeys bool
	// anyCase is set in files after the first, whose keys are matched as the columns of other formats are.
	anyCase bool
}

func (w *jsonWalker) walk(line []byte, root *jsonField) {
	w.Reset(line)
	if w.newKeys = false; w.Peek() != '{' {
		w.cells.reject(wholeRow, errNotJSONObject)
		return
	}
	w.object(root)
	if err := w.Finish(); err != nil {
		w.cells.reject(wholeRow, err)
	}
}

func (w *jsonWalker) object(f *jsonField) {
	for place, more := 0, w.Enter(); more; place, more = place+1, w.Next('}') {
		known := place < len(f.Fields) && w.SkipOpening(f.Fields[place].Opening)
		if !known {
			key := w.Key()
			if place, known = f.Places[string(key)]; !known && w.anyCase {
				place, known = f.Folded[strings.ToLower(string(key))]
			}
		}
		if known {
			w.value(&f.Fields[place])
		} else if w.Value()[0] != 'n' {
			w.newKeys = true
		}
	}
}

func (w *jsonWalker) value(f *jsonField) {
	switch {
	case len(f.Fields) == 0 && f.Members == 0:
		w.cells.take(f.Column, w.Value())
	case len(f.Fields) > 0 && w.Peek() == '{':
		w.object(f)
	case f.Members > 0 && w.Peek() == '[':
		length := 0
		for more := w.Enter(); more; more = w.Next(']') {
			if member := w.Value(); length < f.Members {
				w.cells.take(f.Column+length, member)
			}
			length++
		}
		if length != f.Members {
			w.rejectAll(f, errVectorLength(length, f.Members))
		}
	default:
		if w.Value()[0] != 'n' {
			w.rejectAll(f, fmt.Errorf("%s does not hold the list or object that it does in the first rows", excerpt(f.Key)))
		}
	}
}

func (w *jsonWalker) rejectAll(f *jsonField, cause error) {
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

// appendJSONCell appends a value as a cell: a string's text, nothing for null, and otherwise the JSON itself.
func appendJSONCell(dst, value []byte) []byte {
	switch value[0] {
	case '"':
		return jsonline.AppendString(dst, value)
	case 'n', 'N':
		return dst
	}
	return append(dst, value...)
}

var jsonParser = defineLineParser("parse.jsonl", func(t *mr.Task, root *jsonField, chunk split.Chunk, scanner *scan.Scanner, b *rowBuilder) {
	rows := mr.Scratch[jsonRows](t)
	rows.b, rows.row, rows.walker.cells, rows.walker.anyCase = b, 0, rows, chunk.File > 0
	b.clear()
	valid, withNewKeys := utf8.Valid(chunk.Bytes), 0
	for start, line := range scanner.Rows(chunk.Bytes) {
		if rows.lineStart = start; !valid && !utf8.Valid(line) {
			rows.reject(wholeRow, errNotUTF8)
		} else if rows.walker.walk(line, root); rows.walker.newKeys {
			withNewKeys++
		}
		for i, field := range b.Fields {
			if c := &b.block.Original[i]; field.Kind == TextList {
				c.Ends = append(c.Ends, uint32(len(c.Text)))
			}
		}
		rows.row++
	}
	rows.readNumbers(chunk.Bytes)
	newKeyRows.add(t, b.ID, withNewKeys)
})

// jsonRows puts values in the current row of a block.
type jsonRows struct {
	b      *rowBuilder
	row    int
	walker jsonWalker
	text   []byte
	kept   stringPool

	// The cells that go in Block.Numbers are read together, once their places in the chunk are known.
	lineStart           int
	starts, ends, slots []uint32
	numbers             []float64
}

func (r *jsonRows) reject(column int, cause error) {
	if column == wholeRow || r.b.wants(column) {
		r.b.reject(r.row, column, func() error { return cause })
	}
}

func (r *jsonRows) take(column int, value []byte) {
	b, use := r.b, &r.b.uses[column]
	if end := r.walker.Offset(); end > 0 {
		for _, slot := range use.numbers {
			r.starts, r.ends = append(r.starts, uint32(r.lineStart+end-len(value))), append(r.ends, uint32(r.lineStart+end))
			r.slots = append(r.slots, uint32(r.row*len(b.Numbers)+slot))
		}
	}
	for _, slot := range use.text {
		b.block.Text[slot][r.row] = r.cell(value)
	}
	switch {
	case !b.Original:
	case b.Fields[column].Kind == TextList:
		r.takeList(&b.block.Original[column], value)
	default:
		b.setOriginal(r.row, column, r.cell(value))
	}
}

func (r *jsonRows) readNumbers(text []byte) {
	b := r.b
	r.numbers = codec.Resized(r.numbers, len(r.slots))
	number.ParseCells(r.numbers, text, r.starts, r.ends, '.')
	for i, x := range r.numbers {
		slot := int(r.slots[i])
		if math.IsNaN(x) {
			r.row = slot / len(b.Numbers)
			x = r.number(b.Numbers[slot%len(b.Numbers)], text[r.starts[i]:r.ends[i]])
		}
		b.block.Numbers[slot] = x
	}
	r.starts, r.ends, r.slots = r.starts[:0], r.ends[:0], r.slots[:0]
}

// number reads a JSON number with a decimal point, whatever mark the column's strings have.
func (r *jsonRows) number(column int, value []byte) float64 {
	if r.text = appendJSONCell(r.text[:0], value); !isJSONNumber(value) {
		return r.b.number(r.row, column, r.text)
	}
	x, status := number.Style{}.Parse(r.text)
	if status == number.Valid {
		return x
	}
	if status != number.Missing {
		r.reject(column, notANumber(value, status, number.Style{}))
	}
	return math.NaN()
}

func (r *jsonRows) cell(value []byte) string {
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return r.kept.keep(value[1 : len(value)-1])
	}
	r.text = appendJSONCell(r.text[:0], value)
	return r.kept.keep(r.text)
}

// takeList makes any other value a list of one.
func (r *jsonRows) takeList(c *Column, value []byte) {
	if c.Missing[r.row] = value[0] == 'n'; value[0] != '[' {
		c.Text = append(c.Text, r.cell(value))
		return
	}
	var list jsonline.Scanner
	list.Reset(value)
	for more := list.Enter(); more; more = list.Next(']') {
		c.Text = append(c.Text, r.cell(list.Value()))
	}
}

// A stringPool gives many short strings one allocation between them.
type stringPool struct{ block strings.Builder }

func (p *stringPool) keep(text []byte) string {
	const blockBytes = 32 << 10
	if p.block.Cap()-p.block.Len() < len(text) {
		p.block.Reset()
		p.block.Grow(max(blockBytes, len(text)))
	}
	p.block.Write(text)
	return p.block.String()[p.block.Len()-len(text):]
}
