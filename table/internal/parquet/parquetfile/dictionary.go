package parquetfile

import (
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/quarry/quarry/internal/codec"
)

// A dictionary is read when it is first used, and converted only as far as it is. Writers
// give up on one that grows large, so most of a long chunk may never need it.
type dictionary[T Cell] struct {
	pages  pages // at the page
	header format.PageHeader
	values []T
	page   []byte // empty until it is read
	plain  []byte // what is yet to be converted
}

var errNotInDictionary = damaged("a value is not in its dictionary")

func (d *dictionary[T]) reset() {
	d.header = format.PageHeader{}
	d.values, d.page = d.values[:0], d.page[:0]
}

// load reads the page, if it has not been, and returns the number of its values.
func (d *dictionary[T]) load(column *Column) (count int, err error) {
	count = int(d.header.DictionaryPageHeader.V.NumValues)
	if count <= 0 || column.Type == Boolean {
		return 0, errNotInDictionary
	}
	if len(d.page) == 0 {
		if d.page, err = d.pages.read(d.page, &d.header); err != nil {
			return 0, err
		}
		d.plain = d.page
	}
	if count > len(d.page)/cmp.Or(column.width, 4) {
		return 0, damaged("a dictionary is longer than its page")
	}
	return count, nil
}

// decodeThrough converts the values at least as far as an index, and returns all that are converted.
func (d *dictionary[T]) decodeThrough(index int, column *Column, convert func([]T, []byte) ([]byte, error)) ([]T, error) {
	count, err := d.load(column)
	if err != nil || index < 0 || index >= count {
		return nil, cmp.Or(err, errNotInDictionary)
	}
	known, wanted := len(d.values), min(index+batchSize/4, count)
	if wanted > cap(d.values) && known > 0 {
		d.values = slices.Grow(d.values, count-known)
	}
	d.values = slices.Grow(d.values, wanted-known)[:wanted]
	d.plain, err = convert(d.values[known:], d.plain)
	return d.values, err
}

// plainNumbers returns the values at some indices as a page would hold them. Numbers are quicker
// to convert again than to keep twice, since pyarrow gives every column a dictionary of up to a megabyte.
func (d *dictionary[T]) plainNumbers(indices []int32, column *Column) ([]byte, error) {
	count, err := d.load(column)
	if err != nil {
		return nil, err
	}
	plain := codec.Bytes(d.pages.source.gathered[:])[:len(indices)*column.width]
	if column.width == 4 {
		return plain, gather(codec.View[uint32](plain), codec.View[uint32](d.page)[:count], indices)
	}
	return plain, gather(codec.View[uint64](plain), codec.View[uint64](d.page)[:count], indices)
}

func gather[W uint32 | uint64](dst, values []W, indices []int32) error {
	dst = dst[:len(indices)]
	for i, index := range indices {
		if uint(index) >= uint(len(values)) {
			return errNotInDictionary
		}
		dst[i] = values[index]
	}
	return nil
}
