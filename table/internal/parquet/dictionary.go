package parquet

import (
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// A dictionary is read when it is first used, and converted only as far as it is. Writers
// give up on one that grows large, so most of a long chunk may never need it.
type dictionary[T float64 | string] struct {
	pages  pages // at the page
	header format.PageHeader
	values []T
	page   []byte
	plain  []byte // what is yet to be converted
}

func (d *dictionary[T]) forget() { d.header, d.values = format.PageHeader{}, d.values[:0] }

// reach returns the values up to an index at least.
func (d *dictionary[T]) reach(index int, column *Column, convert func([]T, []byte) ([]byte, error)) (_ []T, err error) {
	count, known := int(d.header.DictionaryPageHeader.V.NumValues), len(d.values)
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
	wanted := min(index+step/4, count)
	if wanted > cap(d.values) && known > 0 {
		d.values = slices.Grow(d.values, count-known)
	}
	d.values = slices.Grow(d.values, wanted-known)[:wanted]
	d.plain, err = convert(d.values[known:], d.plain)
	return d.values, err
}
