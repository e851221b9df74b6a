package table

import (
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

// structRows is how many structs are filled at a time. They stay in cache while each field is set.
var structRows = threshold.Size{Normal: 256, Tiny: 3}

// toStructs moves the values of parsed blocks into structs, a field at a time.
func toStructs[T any](fields []structField, columns []format.TypedColumn, blocks mr.Flow[format.Block]) mr.Flow[T] {
	return mr.MapPartitions(blocks, func(_ *mr.Task, in mr.In[format.Block], out *mr.Out[T]) error {
		rows := make([]T, structRows.Get())
		filler := newStructFiller(fields, columns, strided{unsafe.Pointer(&rows[0]), unsafe.Sizeof(rows[0]), len(rows)})
		for block := range in.Records() {
			for start := 0; start < block.Len; start += len(rows) {
				n := min(len(rows), block.Len-start)
				filler.fill(&block, start, n)
				out.EmitBlock(rows[:n])
			}
		}
		return nil
	})
}

// strided is n values that lie stride bytes apart, such as one field of a slice of structs.
type strided struct {
	first  unsafe.Pointer
	stride uintptr
	n      int
}

func (s strided) field(offset uintptr) strided {
	return strided{unsafe.Add(s.first, offset), s.stride, s.n}
}

func element[V any](s strided, i int) *V { return (*V)(unsafe.Add(s.first, uintptr(i)*s.stride)) }

type structFiller struct {
	fields  []structField
	columns []format.TypedColumn
	rows    strided
	// targets holds each field's values: in the rows, or where its pointers point.
	targets []strided
}

func newStructFiller(fields []structField, columns []format.TypedColumn, rows strided) *structFiller {
	s := &structFiller{fields: fields, columns: columns, rows: rows}
	for _, f := range fields {
		target := rows.field(f.offset)
		if f.Optional {
			target = strided{reflect.MakeSlice(reflect.SliceOf(f.typ), rows.n, rows.n).UnsafePointer(), f.typ.Size(), rows.n}
		}
		s.targets = append(s.targets, target)
	}
	return s
}

// fill sets the first n structs from the block's rows, from start on.
func (s *structFiller) fill(block *format.Block, start, n int) {
	for i := range s.columns {
		c, values, target := &s.columns[i], &block.Typed[i], s.targets[i]
		target.n = n
		fillValues(target, c, block, values, start)
		if !c.Optional {
			continue
		}
		pointers := s.rows.field(s.fields[i].offset)
		for row, missing := range values.Missing[start:][:n] {
			pointer := element[byte](target, row)
			if missing {
				pointer = nil
			}
			*element[*byte](pointers, row) = pointer
		}
	}
}

func fillValues(to strided, c *format.TypedColumn, block *format.Block, values *format.Column, start int) {
	switch c.Type {
	case format.StringType:
		for i, cell := range block.Text[c.Slot][start:][:to.n] {
			*element[string](to, i) = cell
		}
	case format.FloatType:
		width := len(block.Numbers) / block.Len
		if c.Bits == 32 {
			fillNumbers[float32](to, block.Numbers[start*width+c.Slot:], width)
		} else {
			fillNumbers[float64](to, block.Numbers[start*width+c.Slot:], width)
		}
	case format.TimeType:
		for i := range to.n {
			*element[time.Time](to, i) = time.Unix(values.Ints[start+i], int64(values.Floats[start+i])).UTC()
		}
	case format.ListType:
		for i := range to.n {
			*element[[]string](to, i) = slices.Clip(values.List(start + i))
		}
	default:
		fillIntegers(to, values.Ints[start:], c.Bits)
	}
}

// fillIntegers also serves unsigned numbers and booleans, whose bits are the same.
func fillIntegers(to strided, from []int64, bits int) {
	switch bits {
	case 8:
		fillNumbers[int8](to, from, 1)
	case 16:
		fillNumbers[int16](to, from, 1)
	case 32:
		fillNumbers[int32](to, from, 1)
	default:
		fillNumbers[int64](to, from, 1)
	}
}

func fillNumbers[To mr.Integer | float32 | float64, From int64 | float64](to strided, from []From, step int) {
	for i := range to.n {
		*element[To](to, i) = To(from[i*step])
	}
}
