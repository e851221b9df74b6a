package table

import (
	"fmt"
	"math"
	"strconv"
	"time"
	"unsafe"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
)

func resultFields(fields []structField) []Field {
	result := make([]Field, len(fields))
	for i := range fields {
		result[i] = Field{Name: fields[i].name, Kind: fields[i].kind()}
	}
	return result
}

func (f *structField) kind() Kind {
	if f.Type == format.TimeType && f.Layout != "" {
		return Text
	}
	return [...]Kind{
		format.StringType: Text, format.FloatType: Float, format.SignedType: Int, format.UnsignedType: Int,
		format.BoolType: Bool, format.TimeType: Time, format.ListType: TextList,
	}[f.Type]
}

// fromStructs makes a row of each struct.
func fromStructs[T any](fields []structField, rows mr.Flow[T]) mr.Flow[Batch] {
	return Tabulate(rows, func(t *mr.Task, record T, row *Row) {
		for i := range fields {
			t.Fail(fields[i].addCell(row, unsafe.Add(unsafe.Pointer(&record), fields[i].offset)))
		}
	})
}

func (f *structField) addCell(row *Row, value unsafe.Pointer) error {
	if f.Optional {
		value = *(*unsafe.Pointer)(value)
	}
	if value == nil {
		row.Missing(f.kind())
		return nil
	}
	switch f.Type {
	case format.StringType:
		row.Text(*(*string)(value))
	case format.ListType:
		row.List(*(*[]string)(value))
	case format.BoolType:
		row.Text(strconv.FormatBool(*(*bool)(value)))
	case format.TimeType:
		instant := (*time.Time)(value).UTC()
		if f.Layout != "" {
			row.Text(instant.Format(f.Layout))
			break
		}
		if year := instant.Year(); year < 0 || year > 9999 {
			return fmt.Errorf("the field %s holds a time in the year %d, which cannot be written", f.Field, year)
		}
		row.Text(instant.Format(time.RFC3339Nano))
	case format.FloatType:
		if f.Bits == 32 {
			row.Float(float64(*(*float32)(value)))
		} else {
			row.Float(*(*float64)(value))
		}
	case format.SignedType:
		row.Int(signedAt(value, f.Bits))
	default:
		n := uint64(signedAt(value, f.Bits)) & (math.MaxUint64 >> (64 - f.Bits))
		if n > math.MaxInt64 {
			return fmt.Errorf("the field %s holds %d, which is too large for a column of whole numbers; make it a string", f.Field, n)
		}
		row.Int(int64(n))
	}
	return nil
}

func signedAt(value unsafe.Pointer, bits int) int64 {
	switch bits {
	case 8:
		return int64(*(*int8)(value))
	case 16:
		return int64(*(*int16)(value))
	case 32:
		return int64(*(*int32)(value))
	}
	return *(*int64)(value)
}
