package parquetfile

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// Limits, far above real use, on what a file may claim.
const (
	maxFooterBytes = 256 << 20
	maxHeaderBytes = 16 << 20
	maxPageBytes   = 512 << 20
	maxListedItems = 1 << 21 // in any list of the metadata
	maxListLength  = 1 << 22 // in one cell
	maxNesting     = 64
)

// ErrDamaged is wrapped by the errors that no intact file gives.
var ErrDamaged = errors.New("the Parquet file is damaged")

func damaged(what string) error { return fmt.Errorf("%w: %s", ErrDamaged, what) }

// decodeThrift fills a structure, whose strings then share data, and returns how many bytes it took.
func decodeThrift[T any](data []byte, into *T) (int, error) {
	reader := &checkedReader{BytesReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data), open: []int32{1}}
	err := thrift.NewDecoder(reader).Decode(into)
	return reader.BytesRead(), err
}

// A checkedReader refuses the list sizes and the nesting that the decoder would take on trust.
type checkedReader struct {
	thrift.BytesReader
	size int
	// open holds, for each level of nesting, how many structures have yet to end.
	open []int32
}

var errImplausible = errors.New("implausible metadata")

func (r *checkedReader) ReadField() (thrift.Field, error) {
	field, err := r.BytesReader.ReadField()
	switch last := len(r.open) - 1; {
	case err != nil:
	case last < 0, last > maxNesting, field.Type == thrift.MAP, field.Type == thrift.SET:
		err = errImplausible
	case field.Type == thrift.STRUCT:
		r.open = append(r.open, 1)
	case field.Type == thrift.STOP:
		r.open[last]--
		if r.open[last] == 0 {
			r.open = r.open[:last]
		}
	}
	return field, err
}

func (r *checkedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	switch {
	case err != nil, list.Size == 0:
	case int(list.Size) > min(r.size-r.BytesRead(), maxListedItems), list.Type == thrift.LIST, list.Type == thrift.MAP, list.Type == thrift.SET:
		err = errImplausible
	case list.Type == thrift.STRUCT:
		r.open = append(r.open, list.Size)
	}
	return list, err
}

// Discard lets the decoder skip the fields that it is not asked for.
func (r *checkedReader) Discard(n int) (int, error) {
	return r.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
