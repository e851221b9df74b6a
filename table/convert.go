package table

import (
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

// The packages of the formats cannot import this one, so they work with twins of its types, which
// package format declares. This file converts between the two. It copies no cells.

// exportJob turns the blocks that a format has parsed into Blocks.
var exportJob = mr.Define("parse", func(_ mr.None, parsed mr.Flow[format.Block]) mr.Flow[Block] {
	return mr.MapBlocks(parsed, func(t *mr.Task, blocks []format.Block, out *mr.Out[Block]) error {
		original := mr.Scratch[[]Column](t)
		for i := range blocks {
			out.Emit(exportBlock(&blocks[i], original))
		}
		return nil
	})
})

// exportBlock puts the block's original columns in the memory of original.
func exportBlock(b *format.Block, original *[]Column) Block {
	*original = (*original)[:0]
	for _, column := range b.Original {
		*original = append(*original, Column(column))
	}
	return Block{Len: b.Len, First: b.First, Gaps: b.Gaps, Numbers: b.Numbers, Sparse: SparseRows(b.Sparse), Text: b.Text, Original: *original}
}

func (o *Options) internal() format.Options {
	return format.Options{
		Format:     o.Format,
		Delimiter:  o.Delimiter,
		Quotes:     o.Quotes,
		LastRow:    o.LastRow,
		Decimal:    o.Decimal,
		Header:     format.Header(o.Header),
		SkipLines:  o.SkipLines,
		KeepSpaces: o.KeepSpaces,
		Sheet:      o.Sheet,
		Tuples:     o.Tuples,
		Named:      o.Named,
		SplitBytes: o.SplitBytes,
	}
}

func internalFields(fields []Field) []format.Field {
	converted := make([]format.Field, len(fields))
	for i, field := range fields {
		converted[i] = format.Field{Name: field.Name, Kind: format.Kind(field.Kind)}
	}
	return converted
}

// internalColumns appends the columns to dst.
func internalColumns(dst []format.Column, columns []Column) []format.Column {
	for _, column := range columns {
		dst = append(dst, format.Column(column))
	}
	return dst
}
