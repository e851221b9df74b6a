package table

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/format"
)

// A Schema reads tables as structs of type T, and writes them. Each field is a column:
//
//	type order struct {
//		ID     int64                              // the column id or ID; exact
//		Placed time.Time `table:"order date"`     // ISO 8601, and given in UTC
//		Due    time.Time `layout:"02/01/2006"`    // as for time.Parse
//		Coupon *string                            // nil where the cell is empty
//		Seen   bool      `table:"-"`              // no column
//	}
//
// A field is a string, a number, a bool, a time.Time, a pointer to one of these, or a []string.
// The fields of an embedded struct count as T's own. A field's name matches a column's
// whatever their letter case, spaces and punctuation. A tag may also be a position, from 1.
//
// No row is left out. A missing cell gives nil or an empty string, and is an error in any other field.
type Schema[T any] struct {
	fields   []structField
	err      error
	parse    mr.Job[[]format.TypedColumn, format.Block, T]
	tabulate mr.Job[mr.None, T, Batch]
}

// A structField is a field as tasks use it, without reflection.
type structField struct {
	format.TypedColumn
	name   string // of the column
	tagged bool
	offset uintptr
	// typ is the field's type, or the one that it points to.
	typ reflect.Type
}

// Define returns the schema of T. It registers jobs under the name, as mr.Define does, and so belongs in a package variable.
func Define[T any](name string) Schema[T] {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	return Schema[T]{
		fields: fields,
		err:    err,
		parse: mr.Define(name+".read", func(columns []format.TypedColumn, blocks mr.Flow[format.Block]) mr.Flow[T] {
			return toStructs[T](fields, columns, blocks)
		}),
		tabulate: mr.Define(name+".write", func(_ mr.None, rows mr.Flow[T]) mr.Flow[Batch] {
			if err != nil {
				return mr.Fail[Batch](err)
			}
			return fromStructs(fields, rows)
		}),
	}
}

// Open is [Open] and then [Schema.Read].
func (s Schema[T]) Open(ctx context.Context, session *mr.Session, paths []string, options Options) (mr.Dataset[T], error) {
	options.Named = slices.Clone(options.Named)
	for _, f := range s.fields {
		options.Named = append(options.Named, f.name)
	}
	in, err := Open(ctx, session, paths, options)
	if err != nil {
		return mr.Dataset[T]{}, err
	}
	return s.Read(ctx, in)
}

// Read returns a table's rows. A cell that does not suit its field is an error of the job that meets it.
func (s Schema[T]) Read(ctx context.Context, in *Input) (mr.Dataset[T], error) {
	if s.err != nil {
		return mr.Dataset[T]{}, s.err
	}
	blocks, columns, err := in.readTyped(ctx, s.fields)
	if err != nil {
		return mr.Dataset[T]{}, err
	}
	return s.parse.Apply(blocks, columns), nil
}

// Result returns the rows as a table, for [WriteFile], [Write] or [Preview].
func (s Schema[T]) Result(rows mr.Dataset[T]) Result {
	return Result{resultFields(s.fields), s.tabulate.Apply(rows, mr.None{})}
}

func (in *Input) readTyped(ctx context.Context, fields []structField) (none mr.Dataset[format.Block], columns []format.TypedColumn, err error) {
	request := Request{KeepMissing: true, Unnumbered: true}
	for _, f := range fields {
		c := f.TypedColumn
		if c.Column, err = f.find(in.input.ColumnNames()); err != nil {
			return none, nil, optionErrorf("%s, for the field %s: %w", in.input.Name(), f.Field, err)
		}
		slots := &request.Text
		if c.Type == format.FloatType {
			slots = &request.Numbers
		}
		c.Slot, *slots = len(*slots), append(*slots, c.Column)
		columns = append(columns, c)
	}
	if err := in.check(request); err != nil {
		return none, nil, err
	}
	reading := in.readingFor(request)
	reading.Typed = columns
	for i := range reading.Styles {
		reading.Styles[i].Spelling = column.Spelling{} // A string is the cell as it stands.
	}
	in.requests = append(in.requests, request)
	rows, err := in.reader(ctx, reading)
	return rows.Blocks, columns, err
}

// find returns the index of the field's column.
func (f *structField) find(names []string) (int, error) {
	found, err := findColumn(names, f.name, false)
	if err == nil || f.tagged {
		return found, err
	}
	matches := func(name string) bool { return strings.EqualFold(lettersAndDigits(name), lettersAndDigits(f.name)) }
	found = slices.IndexFunc(names, matches)
	if found < 0 {
		return 0, err
	}
	if other := slices.IndexFunc(names[found+1:], matches); other >= 0 {
		return 0, fmt.Errorf(`it could be %q or %q: choose with a tag, such as table:"%d"`, names[found], names[found+1+other], found+1)
	}
	return found, nil
}

func lettersAndDigits(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
}

func fieldsOf(typ reflect.Type) ([]structField, error) {
	if typ.Kind() != reflect.Struct || typ == reflect.TypeFor[time.Time]() {
		return nil, fmt.Errorf("type %s cannot be a table's row: it is not a struct of columns", typ)
	}
	fields, err := appendFields(nil, typ, 0)
	if err == nil && len(fields) == 0 {
		err = fmt.Errorf("type %s cannot be a table's row: it has no fields", typ)
	}
	return fields, err
}

func appendFields(fields []structField, typ reflect.Type, offset uintptr) (_ []structField, err error) {
	for field := range typ.Fields() {
		tag := field.Tag.Get("table")
		if tag == "-" || field.Name == "_" {
			continue
		}
		f := structField{name: field.Name, tagged: tag != "", offset: offset + field.Offset, typ: field.Type}
		f.Field, f.Layout = field.Name, field.Tag.Get("layout")
		if f.tagged {
			f.name = tag
		}
		if f.typ.Kind() == reflect.Pointer {
			f.typ, f.Optional = f.typ.Elem(), true
		}
		switch {
		case f.chooseType():
			fields = append(fields, f)
		case field.Anonymous && field.Type.Kind() == reflect.Struct:
			if fields, err = appendFields(fields, field.Type, f.offset); err != nil {
				return nil, err
			}
		default:
			return nil, fmt.Errorf(`field %s of %s cannot be a column, since it is a %s; the tag table:"-" leaves it out`, field.Name, typ, field.Type)
		}
	}
	return fields, nil
}

// chooseType reports whether the field can be a column.
func (f *structField) chooseType() bool {
	f.Bits = 8 * int(f.typ.Size())
	switch zero := reflect.Zero(f.typ); {
	case zero.CanInt():
		f.Type = format.SignedType
	case zero.CanUint():
		f.Type = format.UnsignedType
	case zero.CanFloat():
		f.Type = format.FloatType
	case f.typ.Kind() == reflect.String:
		f.Type = format.StringType
	case f.typ.Kind() == reflect.Bool:
		f.Type = format.BoolType
	case f.typ == reflect.TypeFor[time.Time]():
		f.Type = format.TimeType
	case f.typ.Kind() == reflect.Slice && f.typ.Elem().Kind() == reflect.String && !f.Optional:
		f.Type = format.ListType
	default:
		return false
	}
	return true
}
