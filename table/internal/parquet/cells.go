package parquet

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/jsonline"
	"github.com/quarry/quarry/table/internal/parquet/parquetfile"
)

// readLeaf fills the current block from one column of the file.
func (r *taskReader) readLeaf(l *leafReader) (err error) {
	width := max(l.Members, 1)
	switch {
	case l.column == nil: // Only Original can want what a file lacks.
		for column := l.Column; column < l.Column+width; column++ {
			c := &r.b.Block.Original[column]
			clear(c.Text)
			for row := range c.Missing {
				c.Missing[row] = true
				if r.b.Fields[column].Kind == format.TextList {
					c.Ends = append(c.Ends, 0)
				}
			}
		}
		return nil
	case l.asIntegers:
		return r.readIntegers(l)
	case l.List && l.Members == 0:
		return r.readLists(l)
	}
	if len(l.preloaded) > 0 {
		r.copyNumbers(l.Column, l.preloaded[l.taken:][:r.b.Block.Len], 1)
		l.taken += r.b.Block.Len
	} else if l.wantsNumbers && !l.parsed {
		if r.floats, err = readRows(r.b, l, l.numbers, r.floats, math.NaN()); err != nil {
			return err
		}
		if !r.copyVectors(l) {
			for k := range width {
				r.copyNumbers(l.Column+k, r.floats[k:], width)
			}
		}
	}
	if r.b.Original && !l.List && l.column.Type == parquetfile.String && r.b.Fields[l.Column].Kind == format.Text {
		return r.readStrings(l)
	}
	if l.wantsText || l.parsed {
		if r.cells, err = readRows(r.b, l, l.text, r.cells, ""); err != nil {
			return err
		}
		for k := range width {
			r.copyText(l, l.Column+k, r.cells[k:], width)
		}
	}
	return nil
}

// readStrings tells empty strings from nulls, for a result that repeats them.
func (r *taskReader) readStrings(l *leafReader) (err error) {
	const null = "\xff" // No string can be this, as it is not UTF-8.
	l.text.SetNull(null)
	r.cells, err = readRows(r.b, l, l.text, r.cells, null)
	l.text.SetNull("")
	if err != nil {
		return err
	}
	r.nulls = codec.Resized(r.nulls, len(r.cells))
	for row, cell := range r.cells {
		r.nulls[row] = cell == null
		if cell == null {
			r.cells[row] = ""
		}
	}
	r.copyText(l, l.Column, r.cells, 1)
	copy(r.b.Block.Original[l.Column].Missing, r.nulls)
	return nil
}

// readRows reads a block's worth of single values or of vectors. A null vector is all nulls.
func readRows[T float64 | string](b *format.Builder, l *leafReader, reader *parquetfile.Reader[T], values []T, null T) ([]T, error) {
	if !l.List {
		values = codec.Resized(values, b.Block.Len)
		return values, reader.Read(values)
	}
	values = values[:0]
	for row := range b.Block.Len {
		longer, present, err := reader.AppendList(values)
		if err != nil {
			return nil, err
		}
		if length := len(longer) - len(values); length != l.Members {
			if present {
				b.Reject(row, l.Column, func() error { return format.VectorLengthError(length, l.Members) })
			}
			longer = append(longer[:len(values)], slices.Repeat([]T{null}, l.Members)...)
		}
		values = longer
	}
	return values, nil
}

// copyVectors copies whole vectors, if they are all finite and wanted only as adjacent numbers.
func (r *taskReader) copyVectors(l *leafReader) bool {
	b, uses := r.b, r.b.Uses[l.Column:][:l.Members]
	if l.Members < 2 || b.Original {
		return false
	}
	for k, use := range uses {
		if len(use.Numbers) != 1 || use.Numbers[0] != uses[0].Numbers[0]+k {
			return false
		}
	}
	if !number.IsFinite(floats.Sum(r.floats)) {
		return false
	}
	for row := range b.Block.Len {
		copy(b.Block.Numbers[row*len(b.Numbers)+uses[0].Numbers[0]:], r.floats[row*l.Members:][:l.Members])
	}
	return true
}

// copyNumbers gives every stride-th value to all that use a column as numbers.
func (r *taskReader) copyNumbers(column int, values []float64, stride int) {
	b, width := r.b, len(r.b.Numbers)
	for _, slot := range b.Uses[column].Numbers {
		numbers, finite := b.Block.Numbers, true
		for from, to := 0, slot; from < len(values); from, to = from+stride, to+width {
			numbers[to] = values[from]
			if values[from]-values[from] != 0 { // NaN or an infinity
				finite = false
			}
		}
		if finite {
			continue
		}
		b.NoNaN = false
		for row := range b.Block.Len {
			if math.IsInf(values[row*stride], 0) && !b.Lenient {
				b.Reject(row, column, func() error { return fmt.Errorf("%v is infinite", values[row*stride]) })
			}
		}
	}
	if b.Original && b.Fields[column].Kind == format.Float {
		c := &b.Block.Original[column]
		for row := range c.Floats {
			c.Floats[row] = values[row*stride]
			c.Missing[row] = math.IsNaN(values[row*stride])
		}
	}
}

// copyText gives every stride-th cell to all that use a column as text, or parse it.
func (r *taskReader) copyText(l *leafReader, column int, cells []string, stride int) {
	b, use := r.b, &r.b.Uses[column]
	for _, slot := range use.Text {
		to := b.Block.Text[slot]
		if stride == 1 {
			copy(to, cells)
			continue
		}
		for row := range to {
			to[row] = cells[row*stride]
		}
	}
	for i := 0; l.parsed && i < len(use.Numbers); i++ {
		b.NoNaN = false
		for row := range b.Block.Len {
			b.Block.Numbers[row*len(b.Numbers)+use.Numbers[i]] = b.ParseNumber(row, column, view.Bytes(cells[row*stride]))
		}
	}
	for row := 0; b.Original && row < b.Block.Len; row++ {
		c := &b.Block.Original[column]
		cell := cells[row*stride]
		switch b.Fields[column].Kind {
		case format.Text, format.Numeral, format.Bool:
			b.SetOriginal(row, column, cell)
		case format.Int:
			n, err := strconv.ParseInt(cell, 10, 64)
			c.Ints[row], c.Missing[row] = n, err != nil
		}
	}
}

// readLists reads lists that are not vectors. As a cell, each is a JSON array.
func (r *taskReader) readLists(l *leafReader) error {
	b, use := r.b, &r.b.Uses[l.Column]
	asList := b.Original && b.Fields[l.Column].Kind == format.TextList
	cells := make([]string, b.Block.Len)
	for row := range cells {
		members, present, err := l.text.AppendList(r.cells[:0])
		r.cells = members
		if err != nil {
			return err
		}
		if asList {
			c := &b.Block.Original[l.Column]
			c.Text = append(c.Text, members...)
			c.Missing[row] = !present
			c.Ends = append(c.Ends, uint32(len(c.Text)))
		}
		if present && (!asList || len(use.Text)+len(use.Numbers) > 0) {
			r.list = appendListCell(r.list[:0], members, l.column.IsNumber())
			cells[row] = string(r.list)
		}
	}
	r.copyText(l, l.Column, cells, 1)
	return nil
}

func appendListCell(dst []byte, members []string, numbers bool) []byte {
	if !numbers {
		return jsonline.AppendList(dst, members)
	}
	dst = append(dst, '[')
	for i, member := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, cmp.Or(member, "null")...)
	}
	return append(dst, ']')
}
