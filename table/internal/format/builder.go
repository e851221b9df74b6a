package format

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// A Builder fills one block after another, and applies the rules for missing values and
// bad rows that all formats share. A format either sets one cell at a time, or writes
// straight into Block and calls Reject for what it cannot read.
type Builder struct {
	*Reading
	Block Block
	// TextColumns are those of Block.Text, and Uses says where each column's cells go.
	TextColumns []int
	Uses        []ColumnUse
	// NoNaN is set by a format that knows Block.Numbers to hold no NaN, to spare the search.
	NoNaN bool
	// NoPoints is likewise set if no cell of Block.Text holds a point, as 7.0 does.
	NoPoints bool
	// Quoted, if a format sets it, reports whether a cell was in quotes, which make NA a value.
	Quoted func(row, column int) bool

	missing  missingCells
	states   []rowState
	filled   []bool // by slot of Block.Text; see FilledIntegers
	dropped  int
	omitted  int
	firstBad *RowError
}

// A ColumnUse lists where one input column goes: its positions in a row of Block.Numbers, and in Block.Text.
type ColumnUse struct{ Numbers, Text []int }

type rowState uint8

const (
	goodRow rowState = iota
	missingRow
	badRow
	omittedRow // no row of the table at all
)

// A RowError is why a block's first bad row is bad.
type RowError struct {
	Row    int // within the block
	column int // or WholeRow
	cause  error
	final  bool // --skip-bad-rows does not pass over it
	// hint is another remedy, if the row proves to be on hintLine.
	hint     string
	hintLine int64
}

// WholeRow stands for the column of an error that is not about one cell.
const WholeRow = -1

// At returns the error with a location such as "a.csv, line 3".
func (f *RowError) At(location string, names []string) error {
	if f.column != WholeRow {
		location += fmt.Sprintf(", column %s", message.Excerpt(names[f.column]))
	}
	if f.final {
		return fmt.Errorf("%s: %w", location, f.cause)
	}
	return fmt.Errorf("%s: %w; --skip-bad-rows leaves such rows out", location, f.cause)
}

func (f *RowError) atLine(file *split.File, line int64, names []string) error {
	err := f.At(file.Place(line), names)
	if f.hint != "" && line == f.hintLine {
		return fmt.Errorf("%w; %s", err, f.hint)
	}
	return err
}

// BuilderFor returns the calling step's builder, which keeps its memory from one partition to the next.
func BuilderFor(t *mr.Task, r *Reading) *Builder {
	b := mr.Scratch[Builder](t)
	if b.Reading == nil {
		b.Reading = r
		b.missing.plan(r)
		b.TextColumns = slices.Concat(r.Text, r.Labels)
		b.Uses = make([]ColumnUse, len(r.Names))
		b.Block.Typed = make([]Column, len(r.Typed))
		b.Block.Text = make([][]string, len(b.TextColumns))
		b.Block.Original = make([]Column, len(r.Fields))
		for slot, column := range r.Numbers {
			b.Uses[column].Numbers = append(b.Uses[column].Numbers, slot)
		}
		for slot, column := range b.TextColumns {
			b.Uses[column].Text = append(b.Uses[column].Text, slot)
		}
	}
	return b
}

// Begin starts a block of n rows, which hold stale values until they are set or cleared.
// A sparse format appends to Block.Sparse, with an end for every row, bad ones too.
func (b *Builder) Begin(first int64, n int) {
	block := &b.Block
	block.Len = n
	block.First = first
	block.Gaps = block.Gaps[:0]
	block.Numbers = codec.Resized(block.Numbers, n*len(b.Numbers))
	block.Sparse.Reset()
	for i := range block.Text {
		block.Text[i] = codec.Resized(block.Text[i], n)
	}
	for i, field := range b.Fields {
		c := &block.Original[i]
		c.Ints = c.Ints[:0]
		c.Floats = c.Floats[:0]
		c.Text = c.Text[:0]
		c.Ends = c.Ends[:0]
		c.Missing = codec.Resized(c.Missing, n)
		clear(c.Missing)
		if field.Kind == Text || field.Kind == Numeral || field.Kind == Bool {
			c.Text = codec.Resized(c.Text, n)
		}
		if field.Kind == Float || field.Kind == Numeral {
			c.Floats = codec.Resized(c.Floats, n)
		}
		if field.Kind == Int {
			c.Ints = codec.Resized(c.Ints, n)
		}
	}
	b.beginTyped(n)
	b.states = codec.Resized(b.states, n)
	b.dropped, b.omitted = 0, 0
	b.firstBad = nil
	b.NoNaN, b.NoPoints = false, false
	clear(b.states)
}

// Clear makes every cell missing, for a format whose rows need not have them all.
func (b *Builder) Clear() {
	for i := range b.Block.Numbers {
		b.Block.Numbers[i] = math.NaN()
	}
	for _, cells := range b.Block.Text {
		clear(cells)
	}
	for _, c := range b.Block.Original {
		clear(c.Text)
		for i := range c.Missing {
			c.Missing[i] = true
		}
		for i := range c.Floats {
			c.Floats[i] = math.NaN()
		}
	}
}

// Wants reports whether a column's cells are used.
func (b *Builder) Wants(column int) bool {
	return b.Original || len(b.Uses[column].Numbers)+len(b.Uses[column].Text) > 0
}

// Set gives a cell that was written as text to everything that uses its column.
func (b *Builder) Set(row, column int, cell string) {
	use := &b.Uses[column]
	for _, slot := range use.Numbers {
		b.Block.Numbers[row*len(b.Numbers)+slot] = b.ParseNumber(row, column, view.Bytes(cell))
	}
	for _, slot := range use.Text {
		b.Block.Text[slot][row] = cell
	}
	if b.Original {
		b.SetOriginal(row, column, cell)
	}
}

// SetOriginal sets a cell of a Text or Numeral column of Block.Original.
func (b *Builder) SetOriginal(row, column int, cell string) {
	c := &b.Block.Original[column]
	c.Text[row] = cell
	c.Missing[row] = cell == ""
	if b.Fields[column].Kind == Numeral {
		x, status := b.Styles[column].Parse(view.Bytes(cell))
		c.Floats[row] = x
		if status != number.Valid {
			c.Floats[row] = math.NaN()
		}
	}
}

// ParseNumber reads a cell of a numeric column. It gives NaN if that is missing or the row is bad.
func (b *Builder) ParseNumber(row, column int, cell []byte) float64 {
	x, status := b.Styles[column].Parse(cell)
	if status == number.Valid {
		return x
	}
	if status == number.Missing {
		return math.NaN()
	}
	return b.RejectNumber(row, column, func() error { return NotANumber(cell, status, b.Styles[column]) })
}

// RejectNumber is Reject for a cell that is no number. It returns what is to stand in its place.
func (b *Builder) RejectNumber(row, column int, cause func() error) float64 {
	if b.Lenient {
		return math.Inf(1)
	}
	b.Reject(row, column, cause)
	return math.NaN()
}

// ErrNotUTF8 is the cause for text with invalid bytes.
var ErrNotUTF8 = errors.New("the text is not valid in its encoding, which is UTF-8 unless --encoding names another, such as latin1")

// NotANumber says why a cell, which Style.Parse gave this status, cannot be used as a number.
func NotANumber(cell []byte, status number.Status, style column.Notation) error {
	text := message.Excerpt(string(cell))
	_, otherStatus := number.Style{Comma: !style.Comma}.Parse(cell)
	switch {
	case !utf8.Valid(cell):
		return ErrNotUTF8
	case style.Dates != "":
		return fmt.Errorf("%s is not a date or time like the column's others", text)
	case status == number.Infinite:
		return fmt.Errorf("%s is infinite", text)
	case status == number.Ambiguous:
		return column.EitherMarkError(string(cell))
	case otherStatus == number.Valid:
		return fmt.Errorf("%s is not a number where the decimal mark is %q (see --decimal)", text, string(style.Mark()))
	}
	if bytes.ContainsAny(cell, "0123456789") {
		return fmt.Errorf("%s is not a number", text)
	}
	return fmt.Errorf("%s is not a number (if it means missing, name it in --na)", text)
}

// Reject marks a row as bad. The cause is asked for only if it will be shown.
func (b *Builder) Reject(row, column int, cause func() error) {
	b.drop(row, badRow)
	if !b.SkipBadRows && b.states[row] != omittedRow && (b.firstBad == nil || row < b.firstBad.Row) {
		b.firstBad = &RowError{Row: row, column: column, cause: cause()}
	}
}

// Refuse makes an error of a row that leaving out would not mend.
func (b *Builder) Refuse(row int, cause error) {
	if b.firstBad == nil || row <= b.firstBad.Row {
		b.firstBad = &RowError{Row: row, column: WholeRow, cause: cause, final: true}
	}
}

// Omit leaves out a line that is not one of the table's rows, such as a total, whatever its cells hold.
func (b *Builder) Omit(row int) {
	if b.states[row] != omittedRow {
		b.omitted++
	}
	b.drop(row, omittedRow)
}

// Hint adds another remedy to the error for the first bad row, if that proves to be on the given line.
func (b *Builder) Hint(hint string, line int) {
	if b.firstBad != nil {
		b.firstBad.hint = hint
		b.firstBad.hintLine = int64(line)
	}
}

func (b *Builder) drop(row int, state rowState) {
	if b.states[row] == goodRow {
		b.dropped++
	}
	b.states[row] = max(b.states[row], state)
}

// Finish emits the rows that are to be kept, or returns the first bad one.
func (b *Builder) Finish(t *mr.Task, out *mr.Out[Block]) *RowError {
	b.normalise()
	b.convertTyped()
	if b.firstBad != nil {
		return b.firstBad
	}
	bad := b.dropped
	b.findMissing(t)
	if b.dropped > 0 {
		b.Block.keepGood(b.states, b.Fields)
	}
	UsedRows.Add(t, b.ID, b.Block.Len)
	MissingRows.Add(t, b.ID, b.dropped-bad)
	BadRows.Add(t, b.ID, bad-b.omitted)
	if b.Block.Len > 0 {
		out.Emit(b.Block)
	}
	return nil
}
