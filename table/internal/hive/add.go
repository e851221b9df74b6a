package hive

import (
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

// A reading is met in two parts, which are then interleaved: the format reads the files' own
// columns, which are the first width, and a builder of this package's reads the keys.

// partOf returns what a reading asks of some of the columns.
func partOf(r format.Reading, has func(column int) bool) format.Reading {
	lacks := func(column int) bool { return !has(column) }
	typed, text := r.Typed, slices.Concat(r.Text, r.Labels)
	r.Typed = nil
	r.Partial = slices.ContainsFunc(r.Optional, lacks)
	for _, c := range typed {
		before := text
		if c.Type == format.FloatType {
			before = r.Numbers
		}
		c.Slot = len(slices.DeleteFunc(slices.Clone(before[:c.Slot]), lacks))
		if has(c.Column) {
			r.Typed = append(r.Typed, c)
		}
	}
	for _, columns := range []*[]int{&r.Numbers, &r.Text, &r.Labels, &r.Optional} {
		*columns = slices.DeleteFunc(slices.Clone(*columns), lacks)
	}
	return r
}

func storedPart(r format.Reading, width int) format.Reading {
	r = partOf(r, func(column int) bool { return column < width })
	r.Names, r.Fields = r.Names[:width], r.Fields[:min(width, len(r.Fields))]
	return r
}

type addParams struct {
	Reading format.Reading
	Width   int
	Cells   [][]string // by key, and then by file
	Files   []string
}

var addJob = mr.Define("parse.folders", func(p addParams, blocks mr.Flow[format.Block]) mr.Flow[format.Block] {
	keys := partOf(p.Reading, func(column int) bool { return column >= p.Width })
	keys.Original, keys.Fields = false, nil
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []format.Block, out *mr.Out[format.Block]) error {
		b, numbers := format.BuilderFor(t, &keys), mr.Scratch[[]float64](t)
		for _, stored := range blocks {
			b.Begin(stored.First, stored.Len)
			for _, column := range keys.Columns() {
				for row := range stored.Len {
					b.Set(row, column, p.Cells[column-p.Width][stored.File])
				}
			}
			kept, bad := b.FinishAlike(t)
			if bad != nil {
				return bad.At(p.Files[stored.File], keys.Names)
			}
			if kept {
				out.Emit(p.interleave(stored, &b.Block, numbers))
			}
		}
		return nil
	})
})

// interleave returns a block with the cells of both parts, in the order that the reading asks for.
func (p *addParams) interleave(stored format.Block, keys *format.Block, numbers *[]float64) format.Block {
	r, whole := &p.Reading, stored
	whole.Text = appendInOrder(nil, slices.Concat(r.Text, r.Labels), p.Width, &stored.Text, new(keys.Text))
	typed := make([]int, len(r.Typed))
	for i, c := range r.Typed {
		typed[i] = c.Column
	}
	whole.Typed = appendInOrder(nil, typed, p.Width, &stored.Typed, new(keys.Typed))
	*numbers = (*numbers)[:0]
	keyNumbers := keys.Numbers
	for range stored.Len {
		*numbers = appendInOrder(*numbers, r.Numbers, p.Width, &stored.Numbers, &keyNumbers)
	}
	whole.Numbers = *numbers
	whole.Original = slices.Clip(stored.Original)
	for column := p.Width; column < len(r.Fields); column++ {
		cell := p.Cells[column-p.Width][stored.File]
		whole.Original = append(whole.Original, format.Column{Text: slices.Repeat([]string{cell}, stored.Len), Missing: slices.Repeat([]bool{cell == ""}, stored.Len)})
	}
	return whole
}

// appendInOrder takes the next value of stored or of keys for each of the columns.
func appendInOrder[T any](dst []T, columns []int, width int, stored, keys *[]T) []T {
	for _, column := range columns {
		from := stored
		if column >= width {
			from = keys
		}
		dst = append(dst, (*from)[0])
		*from = (*from)[1:]
	}
	return dst
}
