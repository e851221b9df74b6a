package parquetfile

import (
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// A Type is what a column's values mean.
type Type uint8

// The types. Those from Signed on are numbers.
const (
	Binary Type = iota
	String
	Boolean
	UUID
	Date
	Time
	Timestamp
	Signed
	Unsigned
	Real
	Decimal
)

const (
	maxDecimalBytes = 64
	maxDecimalScale = 200
	maxNameBytes    = 64 << 20 // of all columns together
)

// A Column is a leaf of a file's schema. The fields of a structure are columns named a.b.
type Column struct {
	Name string
	Type Type
	// Unreadable, if set, says what the column is that makes it neither values nor lists of them.
	Unreadable string
	// List is the name of the list that holds the values, if one does.
	List string
	// PandasIndex is set if pandas wrote the column as the only index of its table.
	PandasIndex bool

	width int // of a stored value, or 0 if it varies
	// bytewise is set for values that are stored as byte arrays.
	bytewise bool
	scale    int
	unit     time.Duration
	utc      bool
	// A value is present at definition level defined, and a list has a member from level listed.
	defined, listed int32
	// vector marks the values of a Spark ML vector, whose parts are its size and its indices.
	vector bool
	parts  []Column
}

// IsList reports whether each row holds a list of values.
func (c *Column) IsList() bool { return c.listed > 0 }

// IsNumber reports whether the values are numbers.
func (c *Column) IsNumber() bool { return c.Type >= Signed }

// A schemaWalk visits the elements, which are stored parents first.
type schemaWalk struct {
	rest      []format.SchemaElement
	columns   []Column
	nameBytes int
}

func columnsOf(schema []format.SchemaElement) ([]Column, error) {
	if len(schema) == 0 {
		return nil, damaged("it has no schema")
	}
	walk := schemaWalk{rest: schema[1:]}
	err := walk.children(schema[0].NumChildren.V, Column{}, 0, 0)
	return walk.columns, err
}

// children visits n elements. Of the levels below, as many as unnamed only wrap a list's members.
func (w *schemaWalk) children(n int32, parent Column, depth, unnamed int) error {
	if depth > maxNesting {
		return fmt.Errorf("the columns are nested over the limit of %d levels", maxNesting)
	}
	for range n {
		if len(w.rest) == 0 {
			return damaged("its schema ends early")
		}
		element, column := &w.rest[0], parent
		w.rest = w.rest[1:]
		if depth == 0 {
			column.Name = strings.Clone(element.Name)
		} else if unnamed == 0 || n > 1 {
			column.Name += "." + element.Name
		}
		w.nameBytes += len(column.Name)
		if w.nameBytes > maxNameBytes {
			return damaged("its column names are absurdly long")
		}
		column.descend(element.RepetitionType.V)
		var err error
		if element.NumChildren.V > 0 || !element.Type.Valid {
			err = w.group(element, column, depth, unnamed)
		} else {
			err = column.setType(element)
			w.columns = append(w.columns, column)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Column) descend(repetition format.FieldRepetitionType) {
	if repetition != format.Required {
		c.defined++
	}
	if repetition == format.Repeated {
		if c.IsList() && c.Unreadable == "" {
			c.Unreadable = "a list of lists"
		}
		c.listed, c.List = c.defined, c.Name
	}
}

func (w *schemaWalk) group(element *format.SchemaElement, column Column, depth, unnamed int) error {
	unnamed = max(unnamed-1, 0)
	switch logicalTypeOf(element).(type) {
	case *format.ListType:
		unnamed = 2
	case *format.MapType:
		column.Unreadable = "a map"
	case *format.VariantType:
		column.Unreadable = "a variant"
	}
	first := len(w.columns)
	err := w.children(element.NumChildren.V, column, depth+1, unnamed)
	if leaves := w.columns[first:]; isVector(column.Name, leaves) {
		values := &leaves[len(leaves)-1]
		values.Name, values.vector = column.Name, true
	}
	return err
}

// logicalTypeOf also translates the annotations of older writers.
func logicalTypeOf(element *format.SchemaElement) format.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}
	milli := format.TimeUnit{Value: &format.MilliSeconds{}}
	micro := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch element.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: element.Scale.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: milli}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micro}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: milli}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micro}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{}
	}
	return nil
}

func (c *Column) setType(element *format.SchemaElement) error {
	switch element.Type.V {
	case format.Boolean:
		c.Type, c.width = Boolean, 1
	case format.Int32:
		c.Type, c.width = Signed, 4
	case format.Int64:
		c.Type, c.width = Signed, 8
	case format.Int96:
		c.Type, c.width = Timestamp, 12
	case format.Float:
		c.Type, c.width = Real, 4
	case format.Double:
		c.Type, c.width = Real, 8
	case format.ByteArray:
	case format.FixedLenByteArray:
		c.width = int(element.TypeLength.V)
		if c.width <= 0 || c.width > maxPageBytes {
			return damaged("column " + c.Name + " has no length")
		}
	default:
		return damaged("column " + c.Name + " has no known type")
	}
	c.bytewise = c.Type == Binary
	if !c.annotate(logicalTypeOf(element)) {
		return damaged("the two types of column " + c.Name + " disagree")
	}
	return nil
}

// annotate refines a stored type, and reports whether the annotation can apply to it.
func (c *Column) annotate(logical format.LogicalTypeValue) (fits bool) {
	integer := c.Type == Signed
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		c.Type, fits = String, c.bytewise
	case *format.UUIDType:
		c.Type = UUID
		fits = c.bytewise && c.width == 16
	case *format.Float16Type:
		c.Type = Real
		fits = c.bytewise && c.width == 2
	case *format.IntType:
		fits = integer
		if !logical.IsSigned {
			c.Type = Unsigned
		}
	case *format.DecimalType:
		c.Type = Decimal
		c.scale = int(logical.Scale)
		fits = (integer || c.bytewise) && c.scale >= 0 && c.scale <= maxDecimalScale
	case *format.DateType:
		c.Type = Date
		fits = integer && c.width == 4
	case *format.TimeType:
		fits = integer && logical.Unit.Value != nil
		if fits {
			c.Type = Time
			c.unit = logical.Unit.Value.Duration()
		}
	case *format.TimestampType:
		fits = integer && logical.Unit.Value != nil
		if fits {
			c.Type = Timestamp
			c.unit = logical.Unit.Value.Duration()
			c.utc = logical.IsAdjustedToUTC
		}
	default:
		fits = true
	}
	return fits
}

// FitsInt64 reports whether every value is a whole number that an int64 holds.
func (c *Column) FitsInt64() bool { return c.Type == Signed || c.Type == Unsigned && c.width == 4 }
