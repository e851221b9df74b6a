package table

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/parquet"
)

// rowGroupBytes is about how much of a partition, before encoding, makes one row group.
const rowGroupBytes = 16 << 20

var rowGroupJob = mr.Define("write.parquet", func(how rendering, batches mr.Flow[Batch]) mr.Flow[parquet.EncodedGroup] {
	return mr.MapPartitions(batches, func(t *mr.Task, in mr.In[Batch], out *mr.Out[parquet.EncodedGroup]) error {
		return encodeRowGroups(t, how, in, out.Emit)
	})
})

// writeParquet has tasks encode the row groups, and only strings them together itself.
func writeParquet(ctx context.Context, w io.Writer, result Result, how rendering) error {
	file := parquet.NewWriter(w, parquetFields(how.Fields))
	err := rowGroupJob.Apply(result.Batches, how).Each(ctx, func(groups []parquet.EncodedGroup) error {
		return file.Add(groups...)
	})
	if err != nil {
		return err
	}
	return file.Close()
}

// renderParquetPart renders one partition as a whole file.
func renderParquetPart(t *mr.Task, how rendering, opensEmpty bool, in mr.In[Batch], out *mr.Out[byte]) error {
	file, opened := parquet.NewWriter(byteEmitter{out}, parquetFields(how.Fields)), opensEmpty
	err := encodeRowGroups(t, how, in, func(group parquet.EncodedGroup) {
		opened = true
		t.Fail(file.Add(group))
	})
	if err != nil || !opened {
		return err
	}
	return file.Close()
}

type byteEmitter struct{ out *mr.Out[byte] }

func (e byteEmitter) Write(p []byte) (int, error) {
	e.out.EmitBlock(p)
	return len(p), nil
}

func parquetFields(fields []Field) []parquet.Field {
	kinds := [...]parquet.Kind{Text: parquet.Text, Int: parquet.Int, Float: parquet.Float, TextList: parquet.TextList, Numeral: parquet.Float}
	converted := make([]parquet.Field, len(fields))
	for i, field := range fields {
		converted[i] = parquet.Field{Name: field.Name, Kind: kinds[field.Kind]}
	}
	return converted
}

// encodeRowGroups cuts a partition into groups at rows that do not depend on its batches.
func encodeRowGroups(t *mr.Task, how rendering, in mr.In[Batch], emit func(parquet.EncodedGroup)) error {
	encoder, pending, fields := mr.Scratch[parquet.Encoder](t), mr.Scratch[Batch](t), parquetFields(how.Fields)
	pending.reset()
	columns := make([]parquet.Values, len(fields))
	var rows int64
	size := 0
	flush := func() {
		for i, column := range pending.Columns {
			if how.Fields[i].Kind == Numeral {
				var err error
				column, err = numeralValues(how.Fields[i].Name, column)
				t.Fail(err)
			}
			columns[i] = parquet.Values(column)
		}
		group, err := encoder.Encode(fields, columns, pending.Len)
		t.Fail(err)
		emit(group)
		rows, size = rows+int64(pending.Len), 0
		pending.reset()
	}
	var sizes []int
	for batch := range in.Records() {
		if err := batch.check(how.Fields); err != nil {
			return err
		}
		sizes = batch.rowSizes(sizes[:0], how.Fields)
		start := 0
		for i, rowSize := range sizes {
			if size += rowSize; size >= rowGroupBytes {
				pending.appendRows(&batch, start, i+1)
				start = i + 1
				flush()
			}
		}
		pending.appendRows(&batch, start, batch.Len)
	}
	if pending.Len > 0 {
		flush()
	}
	how.count(t, Written{Rows: rows})
	return nil
}

// numeralValues returns a column of numerals as floats, missing where they have no value.
func numeralValues(name string, c Column) (Column, error) {
	values := Column{Floats: c.Floats, Missing: c.Missing}
	for row, x := range c.Floats {
		if !c.IsMissing(row) && (isStrayText(c.Text[row], x) || isIDLike(view.Bytes(c.Text[row]), x)) {
			return values, fmt.Errorf("column %s starts with numbers but also holds %s, which one Parquet column cannot; write a text format",
				excerpt(name), excerpt(c.Text[row]))
		}
		if math.IsNaN(x) {
			values.Missing = append(values.Missing, make([]bool, len(c.Floats)-len(values.Missing))...)
			values.Missing[row] = true
		}
	}
	return values, nil
}

// rowSizes appends about how much memory each row takes.
func (b *Batch) rowSizes(sizes []int, fields []Field) []int {
	const numberBytes, stringBytes = 8, 16
	for range b.Len {
		sizes = append(sizes, numberBytes*len(fields))
	}
	for i := range b.Columns {
		switch c := &b.Columns[i]; fields[i].Kind {
		case Text, Numeral:
			for row := range sizes {
				sizes[row] += stringBytes + len(c.Text[row])
			}
		case TextList:
			for row := range sizes {
				for _, member := range c.List(row) {
					sizes[row] += stringBytes + len(member)
				}
			}
		}
	}
	return sizes
}
