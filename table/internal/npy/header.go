package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	mathbits "math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/parquet/parquetfile"
)

const maxHeaderBytes = 1 << 20

// An array says how a file stores its values.
type array struct {
	Kind        byte // f, i, u or b, as in NumPy's name for a type
	Size        int  // of one value
	BigEndian   bool
	ColumnMajor bool
	Rows        int64
	Columns     int
	Offset      int64 // of the first value
}

// entryPattern matches one entry of the header, which is a Python dictionary.
var entryPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`['"](descr|fortran_order|shape)['"]\s*:\s*(\[|'[^']*'|"[^"]*"|\([^)]*\)|\w+)`)
})

var errDamaged = errors.New("the NumPy header is damaged, or the file is in another format")

// readHeader reads the header of a file of the given size, and checks it against that size.
func readHeader(file io.ReaderAt, size int64) (array, error) {
	start := make([]byte, min(size, 12))
	if n, _ := file.ReadAt(start, 0); n < 12 || string(start[:len(magic)]) != magic {
		return array{}, errDamaged
	}
	offset, length := int64(10), int64(binary.LittleEndian.Uint16(start[8:]))
	if version := start[len(magic)]; version > 1 {
		offset, length = 12, int64(binary.LittleEndian.Uint32(start[8:]))
	}
	if length > min(size-offset, maxHeaderBytes) {
		return array{}, errDamaged
	}
	text := make([]byte, length)
	if n, err := file.ReadAt(text, offset); n < len(text) {
		return array{}, err
	}
	entries := map[string]string{}
	for _, entry := range entryPattern().FindAllStringSubmatch(string(text), -1) {
		entries[entry[1]] = strings.Trim(entry[2], `'"()`)
	}
	if len(entries) < 3 {
		return array{}, errDamaged
	}
	a := array{ColumnMajor: entries["fortran_order"] == "True", Offset: offset + length}
	if err := a.setType(entries["descr"]); err != nil {
		return a, err
	}
	if err := a.setShape(entries["shape"]); err != nil {
		return a, err
	}
	switch rowBytes := int64(a.Columns * a.Size); {
	case a.Rows > (size-a.Offset)/rowBytes:
		return a, fmt.Errorf("the file is too short for its %s: it is truncated", message.Counted(a.Rows, "row"))
	case a.Rows*rowBytes < size-a.Offset:
		return a, errors.New("more follows the NumPy array; save each array to a file of its own")
	}
	return a, nil
}

func (a *array) setType(name string) error {
	known := []string{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"}
	code := strings.TrimLeft(name, "<>|=")
	if name == "[" {
		return errors.New("the NumPy array has named fields; save it as CSV or Parquet")
	}
	if !slices.Contains(known, code) {
		return fmt.Errorf("the NumPy array holds %s, not integers, floats or booleans; convert it with astype(float), or save it as CSV or Parquet", message.Excerpt(name))
	}
	a.Kind, a.Size, a.BigEndian = code[0], int(code[1]-'0'), name[0] == '>'
	return nil
}

func (a *array) setShape(shape string) error {
	lengths := strings.FieldsFunc(shape, func(c rune) bool { return c == ',' || c == ' ' || c == 'L' })
	if len(lengths) != 1 && len(lengths) != 2 {
		return fmt.Errorf("the NumPy array has %s, and a table has one or two; reshape(len(a), -1) gives it two", message.Counted(int64(len(lengths)), "dimension"))
	}
	rows, rowsErr := strconv.ParseUint(lengths[0], 10, 63)
	columns, columnsErr := strconv.ParseUint(append(lengths, "1")[1], 10, 63)
	switch {
	case rowsErr != nil, columnsErr != nil:
		return errDamaged
	case columns == 0 || columns > scan.MaxColumns:
		return fmt.Errorf("the NumPy array must have from 1 to %s", message.Counted(scan.MaxColumns, "column"))
	}
	a.Rows, a.Columns = int64(rows), int(columns)
	return nil
}

// bits returns the value that starts stored, with an integer's sign extended.
func (a *array) bits(stored []byte) (bits uint64) {
	switch a.Size {
	case 8:
		bits = binary.LittleEndian.Uint64(stored)
	case 4:
		bits = uint64(binary.LittleEndian.Uint32(stored))
	case 2:
		bits = uint64(binary.LittleEndian.Uint16(stored))
	default:
		bits = uint64(stored[0])
	}
	unused := 64 - 8*a.Size
	if a.BigEndian {
		bits = mathbits.ReverseBytes64(bits) >> unused
	}
	if a.Kind == 'i' {
		bits = uint64(int64(bits<<unused) >> unused)
	}
	return bits
}

func (a *array) number(stored []byte) float64 {
	switch bits := a.bits(stored); {
	case a.Kind == 'i':
		return float64(int64(bits))
	case a.Kind != 'f':
		return float64(bits)
	case a.Size == 8:
		return math.Float64frombits(bits)
	case a.Size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	default:
		return parquetfile.Float16(uint16(bits))
	}
}

// numbers reads some columns of a row, whose values are a stride apart, and reports whether all are finite.
func (a *array) numbers(to []float64, row []byte, columns []int, stride int) (finite bool) {
	switch floats := a.Kind == 'f' && !a.BigEndian; {
	case floats && a.Size == 4:
		for i, column := range columns {
			to[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(row[column*stride:])))
		}
	case floats && a.Size == 8:
		for i, column := range columns {
			to[i] = math.Float64frombits(binary.LittleEndian.Uint64(row[column*stride:]))
		}
	default:
		for i, column := range columns {
			to[i] = a.number(row[column*stride:])
		}
	}
	return !slices.ContainsFunc(to, func(x float64) bool { return x-x != 0 })
}

// cell keeps all the digits of an integer, which may be an id.
func (a *array) cell(stored []byte) string {
	switch a.Kind {
	case 'f':
		return format.NumberCell(a.number(stored))
	case 'i':
		return strconv.FormatInt(int64(a.bits(stored)), 10)
	}
	return strconv.FormatUint(a.bits(stored), 10)
}
