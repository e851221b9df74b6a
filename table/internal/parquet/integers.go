package parquet

import (
	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/parquet/parquetfile"
)

// wantsOnlyIntegers reports whether a column of the file can go to a field of whole numbers without becoming text.
func wantsOnlyIntegers(b *format.Builder, leaf leafColumn, column *parquetfile.Column) bool {
	if column.Type != parquetfile.Signed || leaf.List || len(b.Typed) == 0 {
		return false
	}
	use := &b.Uses[leaf.Column]
	return len(use.Numbers) == 0 && len(use.Text) == 1 && b.Integers(use.Text[0]) != nil
}

func (r *taskReader) readIntegers(l *leafReader) error {
	r.integers = codec.Resized(r.integers, r.b.Block.Len)
	if err := l.integers.Read(r.integers); err != nil {
		return err
	}
	slot := r.b.Uses[l.Column].Text[0]
	to := r.b.Integers(slot)
	values, missing := to.Ints[:len(r.integers)], to.Missing[:len(r.integers)]
	for row, cell := range r.integers {
		values[row], missing[row] = cell.Value, !cell.Present
	}
	r.b.FilledIntegers(slot)
	return nil
}
