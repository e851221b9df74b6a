package parquetfile

import (
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// A dictionary is read when it is first used, and converted only as far as it is. Writers
// give up on one that grows large, so most of a long chunk may never need it.
type dictionary[T Cell] struct {
	pages  pages // at the page
	header format.PageHeader
	values []T
	page   []byte
	plain  []byte // what is yet to be converted
}

func (d *dictionary[T]) reset() {
	d.header = format.PageHeader{}
	d.values = d.values[:0]
}

// decodeThrough converts the values at least as far as an index, and returns all that are converted.
func (d *dictionary[T]) decodeThrough(index int, column *Column, convert func([]T, []byte) ([]byte, error)) (_ []T, err error) {
	count := int(d.header.DictionaryPageHeader.V.NumValues)
	known := len(d.values)
	if index < 0 || index >= count || column.Type == Boolean {
		return nil, damaged("a value is not in its dictionary")
	}
	if known == 0 {
		if d.page, err = d.pages.read(d.page, &d.header); err != nil {
			return nil, err
		}
		d.plain = d.page
	}
	if count > len(d.page)/cmp.Or(column.width, 4) {
		return nil, damaged("a dictionary is longer than its page")
	}
	wanted := min(index+batchSize/4, count)
	if wanted > cap(d.values) && known > 0 {
		d.values = slices.Grow(d.values, count-known)
	}
	d.values = slices.Grow(d.values, wanted-known)[:wanted]
	d.plain, err = convert(d.values[known:], d.plain)
	return d.values, err
}
