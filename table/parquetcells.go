package table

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
	"github.com/quarry/quarry/table/internal/parquet"
)

// readLeaf fills the current block from one column of the file.
func (r *parquetRows) readLeaf(l *leafReader) (err error) {
	width := max(l.Members, 1)
	switch {
	case l.column == nil: // Only Original can want what a file lacks.
		for column := l.Column; column < l.Column+width; column++ {
			c := &r.b.block.Original[column]
			clear(c.Text)
			for row := range c.Missing {
				if c.Missing[row] = true; r.b.Fields[column].Kind == TextList {
					c.Ends = append(c.Ends, 0)
				}
			}
		}
		return nil
	case l.List && l.Members == 0:
		return r.readLists(l)
	}
	if l.wantsNumbers && !l.parsed {
		if r.floats, err = readRows(r.b, l, l.numbers, r.floats, math.NaN()); err != nil {
			return err
		}
		for k, placed := 0, r.placeVectors(l); k < width && !placed; k++ {
			r.placeNumbers(l.Column+k, r.floats[k:], width)
		}
	}
	if l.wantsText || l.parsed {
		if r.cells, err = readRows(r.b, l, l.text, r.cells, ""); err != nil {
			return err
		}
		for k := range width {
			r.placeText(l, l.Column+k, r.cells[k:], width)
		}
	}
	return nil
}

// readRows reads a block's worth of single values or of vectors. A null vector is all nulls.
func readRows[T float64 | string](b *rowBuilder, l *leafReader, reader *parquet.Reader[T], values []T, null T) ([]T, error) {
	if !l.List {
		values = codec.Resized(values, b.block.Len)
		return values, reader.Read(values)
	}
	values = values[:0]
	for row := range b.block.Len {
		longer, present, err := reader.AppendList(values)
		if err != nil {
			return nil, err
		}
		if length := len(longer) - len(values); length != l.Members {
			if present {
				b.reject(row, l.Column, func() error { return errVectorLength(length, l.Members) })
			}
			longer = append(longer[:len(values)], slices.Repeat([]T{null}, l.Members)...)
		}
		values = longer
	}
	return values, nil
}

// placeVectors copies whole vectors, if they are all finite and wanted only as adjacent numbers.
func (r *parquetRows) placeVectors(l *leafReader) bool {
	b, uses := r.b, r.b.uses[l.Column:][:l.Members]
	if l.Members < 2 || b.Original {
		return false
	}
	for k, use := range uses {
		if len(use.numbers) != 1 || use.numbers[0] != uses[0].numbers[0]+k {
			return false
		}
	}
	if !number.IsFinite(floats.Sum(r.floats)) {
		return false
	}
	for row := range b.block.Len {
		copy(b.block.Numbers[row*len(b.Numbers)+uses[0].numbers[0]:], r.floats[row*l.Members:][:l.Members])
	}
	return true
}

// placeNumbers gives every stride-th value to all that use a column as numbers.
func (r *parquetRows) placeNumbers(column int, values []float64, stride int) {
	b, width := r.b, len(r.b.Numbers)
	for _, slot := range b.uses[column].numbers {
		numbers, finite := b.block.Numbers, true
		for from, to := 0, slot; from < len(values); from, to = from+stride, to+width {
			if numbers[to] = values[from]; values[from]-values[from] != 0 {
				finite = false
			}
		}
		for row := 0; !finite && row < b.block.Len; row++ {
			if b.complete = false; math.IsInf(values[row*stride], 0) {
				b.reject(row, column, func() error { return fmt.Errorf("%v is infinite", values[row*stride]) })
			}
		}
	}
	if b.Original && b.Fields[column].Kind == Float {
		c := &b.block.Original[column]
		for row := range c.Floats {
			c.Floats[row], c.Missing[row] = values[row*stride], math.IsNaN(values[row*stride])
		}
	}
}

// placeText gives every stride-th cell to all that use a column as text, or parse it.
func (r *parquetRows) placeText(l *leafReader, column int, cells []string, stride int) {
	b, use := r.b, &r.b.uses[column]
	for _, slot := range use.text {
		to := b.block.Text[slot]
		if stride == 1 {
			copy(to, cells)
			continue
		}
		for row := range to {
			to[row] = cells[row*stride]
		}
	}
	for i := 0; l.parsed && i < len(use.numbers); i++ {
		b.complete = false
		for row := range b.block.Len {
			b.block.Numbers[row*len(b.Numbers)+use.numbers[i]] = b.number(row, column, view.Bytes(cells[row*stride]))
		}
	}
	for row := 0; b.Original && row < b.block.Len; row++ {
		switch c, cell := &b.block.Original[column], cells[row*stride]; b.Fields[column].Kind {
		case Text, Numeral:
			b.setOriginal(row, column, cell)
		case Int:
			n, err := strconv.ParseInt(cell, 10, 64)
			c.Ints[row], c.Missing[row] = n, err != nil
		}
	}
}

// readLists reads lists that are not vectors. As a cell, each is a JSON array.
func (r *parquetRows) readLists(l *leafReader) error {
	b, use := r.b, &r.b.uses[l.Column]
	asList := b.Original && b.Fields[l.Column].Kind == TextList
	cells := make([]string, b.block.Len)
	for row := range cells {
		members, present, err := l.text.AppendList(r.cells[:0])
		if r.cells = members; err != nil {
			return err
		}
		if asList {
			c := &b.block.Original[l.Column]
			c.Text, c.Missing[row] = append(c.Text, members...), !present
			c.Ends = append(c.Ends, uint32(len(c.Text)))
		}
		if present && (!asList || len(use.text)+len(use.numbers) > 0) {
			r.list = appendListCell(r.list[:0], members, l.column.IsNumber())
			cells[row] = string(r.list)
		}
	}
	r.placeText(l, l.Column, cells, 1)
	return nil
}

func appendListCell(dst []byte, members []string, numbers bool) []byte {
	if !numbers {
		return appendJSONList(dst, members)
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
