package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
)

// A rowBuilder fills one block after another, and applies the rules for missing values and
// bad rows that all formats share. A format either sets one cell at a time, or writes
// straight into block and calls reject for what it cannot read.
type rowBuilder struct {
	*reading
	block Block
	// textColumns are those of block.Text, and uses says where each column's cells go.
	textColumns []int
	uses        []columnUse
	// complete is set by a format that knows block.Numbers to hold no NaN, to spare the search.
	complete bool

	states  []rowState
	dropped int
	fault   *rowFault
}

type columnUse struct{ numbers, text []int }

type rowState uint8

const (
	goodRow rowState = iota
	missingRow
	badRow
)

// A rowFault is why a block's first bad row is bad.
type rowFault struct {
	row    int
	column int // or wholeRow
	cause  error
	// hint is another remedy, if the row proves to be on hintLine.
	hint     string
	hintLine int64
}

const wholeRow = -1

// at returns the fault as an error, given a place such as "a.csv, line 3".
func (f *rowFault) at(place string, names []string) error {
	if f.column != wholeRow {
		place += fmt.Sprintf(", column %s", excerpt(names[f.column]))
	}
	return fmt.Errorf("%s: %w; --skip-bad-rows leaves such rows out", place, f.cause)
}

func (f *rowFault) atLine(file string, line int64, names []string) error {
	err := f.at(fmt.Sprintf("%s, line %d", file, line), names)
	if f.hint != "" && line == f.hintLine {
		return fmt.Errorf("%w; %s", err, f.hint)
	}
	return err
}

// builderFor returns the builder of the calling step.
func builderFor(t *mr.Task, r *reading) *rowBuilder {
	b := mr.Scratch[rowBuilder](t)
	if b.reading == nil {
		b.reading, b.textColumns, b.uses = r, slices.Concat(r.Text, r.Labels), make([]columnUse, len(r.Names))
		b.block.Text, b.block.Original = make([][]string, len(b.textColumns)), make([]Column, len(r.Fields))
		for slot, column := range r.Numbers {
			b.uses[column].numbers = append(b.uses[column].numbers, slot)
		}
		for slot, column := range b.textColumns {
			b.uses[column].text = append(b.uses[column].text, slot)
		}
	}
	return b
}

// begin starts a block of n rows, which hold stale values until they are set or cleared.
// A sparse format appends to block.Sparse, with an end for every row, bad ones too.
func (b *rowBuilder) begin(first int64, n int) {
	k := &b.block
	k.Len, k.First, k.Gaps, k.Numbers = n, first, k.Gaps[:0], codec.Resized(k.Numbers, n*len(b.Numbers))
	k.Sparse = SparseRows{k.Sparse.Ends[:0], k.Sparse.Columns[:0], k.Sparse.Values[:0]}
	for i := range k.Text {
		k.Text[i] = codec.Resized(k.Text[i], n)
	}
	for i, field := range b.Fields {
		c := &k.Original[i]
		c.Ints, c.Floats, c.Text, c.Ends, c.Missing = c.Ints[:0], c.Floats[:0], c.Text[:0], c.Ends[:0], codec.Resized(c.Missing, n)
		clear(c.Missing)
		if field.Kind == Text || field.Kind == Numeral {
			c.Text = codec.Resized(c.Text, n)
		}
		if field.Kind == Float || field.Kind == Numeral {
			c.Floats = codec.Resized(c.Floats, n)
		}
		if field.Kind == Int {
			c.Ints = codec.Resized(c.Ints, n)
		}
	}
	b.states, b.dropped, b.fault, b.complete = codec.Resized(b.states, n), 0, nil, false
	clear(b.states)
}

// clear makes every cell missing, for a format whose rows need not have them all.
func (b *rowBuilder) clear() {
	for i := range b.block.Numbers {
		b.block.Numbers[i] = math.NaN()
	}
	for _, cells := range b.block.Text {
		clear(cells)
	}
	for _, c := range b.block.Original {
		clear(c.Text)
		for i := range c.Missing {
			c.Missing[i] = true
		}
		for i := range c.Floats {
			c.Floats[i] = math.NaN()
		}
	}
}

// wants reports whether a column's cells are used.
func (b *rowBuilder) wants(column int) bool {
	return b.Original || len(b.uses[column].numbers)+len(b.uses[column].text) > 0
}

// set gives a cell that was written as text to everything that uses its column.
func (b *rowBuilder) set(row, column int, cell string) {
	use := &b.uses[column]
	for _, slot := range use.numbers {
		b.block.Numbers[row*len(b.Numbers)+slot] = b.number(row, column, view.Bytes(cell))
	}
	for _, slot := range use.text {
		b.block.Text[slot][row] = cell
	}
	if b.Original {
		b.setOriginal(row, column, cell)
	}
}

func (b *rowBuilder) setOriginal(row, column int, cell string) {
	c := &b.block.Original[column]
	c.Text[row], c.Missing[row] = cell, cell == ""
	if b.Fields[column].Kind == Numeral {
		x, status := b.Styles[column].Parse(view.Bytes(cell))
		if c.Floats[row] = x; status != number.Valid {
			c.Floats[row] = math.NaN()
		}
	}
}

// number reads a cell of a numeric column. It gives NaN if that is missing or the row is bad.
func (b *rowBuilder) number(row, column int, cell []byte) float64 {
	x, status := b.Styles[column].Parse(cell)
	if status == number.Valid {
		return x
	}
	if status != number.Missing {
		b.reject(row, column, func() error { return notANumber(cell, status, b.Styles[column]) })
	}
	return math.NaN()
}

var errNotUTF8 = errors.New("the text is not valid in its encoding, which is UTF-8 unless --encoding names another, such as latin1")

func notANumber(cell []byte, status number.Status, style number.Style) error {
	text := excerpt(string(cell))
	_, otherStatus := number.Style{Comma: !style.Comma}.Parse(cell)
	switch {
	case !utf8.Valid(cell):
		return errNotUTF8
	case status == number.Infinite:
		return fmt.Errorf("%s is infinite", text)
	case status == number.Ambiguous:
		return errEitherMark(text)
	case otherStatus == number.Valid:
		return fmt.Errorf("%s is not a number where the decimal mark is %q (see --decimal)", text, string(style.Mark()))
	}
	return fmt.Errorf("%s is not a number", text)
}

// reject marks a row as bad. The cause is asked for only if it will be shown.
func (b *rowBuilder) reject(row, column int, cause func() error) {
	b.drop(row, badRow)
	if !b.SkipBadRows && (b.fault == nil || row < b.fault.row) {
		b.fault = &rowFault{row: row, column: column, cause: cause()}
	}
}

func (b *rowBuilder) drop(row int, state rowState) {
	if b.states[row] == goodRow {
		b.dropped++
	}
	b.states[row] = max(b.states[row], state)
}

// finish emits the rows that are to be kept, or returns the first fault.
func (b *rowBuilder) finish(t *mr.Task, out *mr.Out[Block]) *rowFault {
	if b.fault != nil {
		return b.fault
	}
	bad := b.dropped
	b.findMissing()
	if b.dropped > 0 {
		b.block.keepGood(b.states, b.Fields)
	}
	usedRows.add(t, b.ID, b.block.Len)
	missingRows.add(t, b.ID, b.dropped-bad)
	badRows.add(t, b.ID, bad)
	if b.block.Len > 0 {
		out.Emit(b.block)
	}
	return nil
}

func (b *rowBuilder) findMissing() {
	for _, labels := range b.block.Text[len(b.Text):] {
		for row, label := range labels {
			if len(label) <= len("#N/A") && number.IsMissing(label) {
				labels[row] = ""
			}
		}
	}
	if b.KeepMissing {
		return
	}
	for _, cells := range b.block.Text {
		for row, cell := range cells {
			if cell == "" {
				b.drop(row, missingRow)
			}
		}
	}
	if b.complete {
		return
	}
	for i, x := range b.block.Numbers {
		if math.IsNaN(x) {
			b.drop(i/len(b.Numbers), missingRow)
		}
	}
	for row := range b.block.Sparse.Ends {
		if _, values := b.block.Sparse.Row(row); slices.ContainsFunc(values, math.IsNaN) {
			b.drop(row, missingRow)
		}
	}
}
