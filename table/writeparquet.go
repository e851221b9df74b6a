package table

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/parquet/parquetfile"
)

// rowGroupBytes is about how much of a partition, before encoding, makes one row group.
var rowGroupBytes = threshold.Size{Normal: 16 << 20, Tiny: 2 << 10}

var rowGroupJob = mr.Define("write.parquet", func(params writeParams, batches mr.Flow[Batch]) mr.Flow[parquetfile.EncodedGroup] {
	return mr.MapPartitions(batches, func(t *mr.Task, in mr.In[Batch], out *mr.Out[parquetfile.EncodedGroup]) error {
		return encodeRowGroups(t, params, in, out.Emit)
	})
})

// writeParquet has tasks encode the row groups, and only strings them together itself.
func writeParquet(ctx context.Context, w io.Writer, result Result, params writeParams) error {
	file := parquetfile.NewWriter(w, parquetFields(params.Fields))
	err := rowGroupJob.Apply(result.Batches, params).Each(ctx, func(groups []parquetfile.EncodedGroup) error {
		return file.Add(groups...)
	})
	if err != nil {
		return err
	}
	return file.Close()
}

// renderParquetPart renders one partition as a whole file.
func renderParquetPart(t *mr.Task, params writeParams, writesEmptyFile bool, in mr.In[Batch], out *mr.Out[byte]) error {
	file := parquetfile.NewWriter(byteEmitter{out}, parquetFields(params.Fields))
	opened := writesEmptyFile
	err := encodeRowGroups(t, params, in, func(group parquetfile.EncodedGroup) {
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

func parquetFields(fields []Field) []parquetfile.Field {
	kinds := [...]parquetfile.Kind{
		Text: parquetfile.Text, Int: parquetfile.Int, Float: parquetfile.Float, TextList: parquetfile.TextList, Numeral: parquetfile.Float,
		Bool: parquetfile.Bool, Time: parquetfile.Micros,
	}
	converted := make([]parquetfile.Field, len(fields))
	for i, field := range fields {
		converted[i] = parquetfile.Field{Name: field.Name, Kind: kinds[field.Kind]}
	}
	return converted
}

// encodeRowGroups cuts a partition into groups at rows that do not depend on its batches.
func encodeRowGroups(t *mr.Task, params writeParams, in mr.In[Batch], emit func(parquetfile.EncodedGroup)) error {
	encoder := mr.Scratch[parquetfile.Encoder](t)
	pending := mr.Scratch[Batch](t)
	fields := parquetFields(params.Fields)
	pending.reset()
	columns := make([]parquetfile.Values, len(fields))
	var rows int64
	size, groupBytes := 0, rowGroupBytes.Get()
	flush := func() {
		for i, column := range pending.Columns {
			var err error
			switch field := params.Fields[i]; field.Kind {
			case Numeral:
				column, err = numeralValues(field.Name, column)
			case Bool, Time:
				column, err = integerValues(field, column)
			}
			t.Fail(err)
			columns[i] = parquetfile.Values(column)
		}
		group, err := encoder.Encode(fields, columns, pending.Len)
		t.Fail(err)
		emit(group)
		rows, size = rows+int64(pending.Len), 0
		pending.reset()
	}
	var sizes []int
	for batch := range in.Records() {
		if err := batch.check(params.Fields); err != nil {
			return err
		}
		sizes = batch.rowSizes(sizes[:0], params.Fields)
		start := 0
		for i, rowSize := range sizes {
			size += rowSize
			if size >= groupBytes {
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
	params.count(t, Written{Rows: rows})
	return nil
}

// numeralValues returns a column of numerals as floats, missing where they have no value.
func numeralValues(name string, c Column) (Column, error) {
	values := Column{Floats: c.Floats, Missing: c.Missing}
	for row, x := range c.Floats {
		if !c.IsMissing(row) && (format.IsStrayText(c.Text[row], x) || column.LosesDigits(view.Bytes(c.Text[row]), x)) {
			return values, fmt.Errorf("column %s starts with numbers but also holds %s, which one Parquet column cannot; write a text format",
				message.Excerpt(name), message.Excerpt(c.Text[row]))
		}
		if math.IsNaN(x) {
			values.Missing = append(values.Missing, make([]bool, len(c.Floats)-len(values.Missing))...)
			values.Missing[row] = true
		}
	}
	return values, nil
}

// integerValues returns booleans as 0 and 1, and times as microseconds, the finest that Spark reads.
func integerValues(field Field, c Column) (Column, error) {
	values := Column{Ints: make([]int64, len(c.Text)), Missing: c.Missing}
	for row, cell := range c.Text {
		if cell == "true" {
			values.Ints[row] = 1
		}
		if field.Kind == Bool || c.IsMissing(row) {
			continue
		}
		instant, err := time.Parse(time.RFC3339, cell)
		if err != nil || instant.Nanosecond()%int(time.Microsecond) != 0 {
			return values, fmt.Errorf("column %s holds %s, but Parquet takes times in whole microseconds; truncate it, or write a text format",
				message.Excerpt(field.Name), message.Excerpt(cell))
		}
		values.Ints[row] = instant.UnixMicro()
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
		c := &b.Columns[i]
		switch fields[i].Kind {
		case Text, Numeral, Bool, Time:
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
