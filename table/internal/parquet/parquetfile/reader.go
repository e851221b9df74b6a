package parquetfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/quarry/quarry/internal/codec"
)

// batchSize is how many levels or dictionary indices are decoded at a time.
const batchSize = 1024

// A Reader gives the rows of one column chunk, as numbers or as text. A null is NaN or empty.
// It holds one page and the dictionary. The zero value is ready for Reset.
type Reader[T Cell] struct {
	column     *Column
	pages      pages
	null, zero T
	vector     *vectorReader // for a Spark ML vector
	// convert fills dst from plain values and returns the rest of them.
	convert       func(dst []T, plain []byte) ([]byte, error)
	textConverter textConverter
	// gathers is set if converting costs less than keeping a converted dictionary.
	gathers bool

	dictionary      dictionary[T]
	page, rewritten []byte
	left            int // levels of the page that are yet to be decoded
	repetitions     rleDecoder
	definitions     rleDecoder
	indexed         bool
	indices         rleDecoder
	plain           []byte

	// Lists decode their levels ahead, to find where a row ends.
	repeated, defined             []int32
	allDefined                    bool // and so defined is not filled in
	repeatedBuffer, definedBuffer []int32
}

// resize gives a buffer of levels a length, and returns it. Most columns never need one.
func resize(levels *[]int32, n int) []int32 {
	*levels = codec.Resized(*levels, n)
	return *levels
}

// Reset starts on a chunk. A reader of numbers needs a column of them.
func (r *Reader[T]) Reset(source *Source, column *Column, chunk Chunk) {
	r.column = column
	r.pages = pages{source, chunk}
	r.textConverter.column = column
	r.dictionary.reset()
	r.left, r.repeated, r.defined = 0, nil, nil
	r.gathers = column.Type != Decimal && column.IsNumber() && (column.width == 4 || column.width == 8)
	switch r := any(r).(type) {
	case *Reader[float64]:
		r.null = math.NaN()
		r.convert = column.numbers
	case *Reader[Integer]:
		r.convert = column.integers
	case *Reader[string]:
		r.zero, r.gathers = "0", false
		r.convert = r.textConverter.convert
	}
	if column.vector {
		if r.vector == nil {
			r.vector = new(vectorReader)
		}
		r.vector.reset(source, column, chunk)
	}
}

// SetNull sets what Read gives for a null.
func (r *Reader[T]) SetNull(null T) { r.null = null }

// Read fills dst with the next rows of a column that is not a list.
func (r *Reader[T]) Read(dst []T) error {
	for len(dst) > 0 {
		if _, err := r.ensurePage(0); err != nil {
			return err
		}
		n := min(len(dst), r.left, batchSize)
		var err error
		if r.column.defined == 0 || r.definitions.skipRepeats(r.column.defined, n) {
			err = r.readPresent(dst[:n])
		} else if err = r.definitions.read(resize(&r.definedBuffer, n)); err == nil {
			err = r.readDefined(dst[:n], r.definedBuffer)
		}
		if err != nil {
			return err
		}
		r.left, dst = r.left-n, dst[n:]
	}
	return nil
}

// AppendList appends the members of the next row of a list column, and reports whether the list is there or null.
func (r *Reader[T]) AppendList(dst []T) (_ []T, present bool, err error) {
	longer, present, err := r.appendStored(dst)
	if err == nil && r.column.vector {
		longer, err = r.spreadVector(longer, len(dst))
	}
	return longer, present, err
}

func (r *Reader[T]) appendStored(dst []T) (_ []T, present bool, err error) {
	for start, begun := len(dst), false; ; begun = true {
		if len(r.repeated) == 0 {
			if begun && r.left == 0 && r.pages.Values == 0 {
				return dst, true, nil
			}
			if err := r.decodeLevels(); err != nil {
				return nil, false, err
			}
		}
		if begun && r.repeated[0] == 0 {
			return dst, true, nil
		}
		if level := r.defined[0]; !begun && !r.allDefined && level < r.column.listed {
			r.repeated = r.repeated[1:]
			r.defined = r.defined[1:]
			return dst, level == r.column.listed-1, nil
		}
		n := cmp.Or(1+slices.Index(r.repeated[1:], 0), len(r.repeated))
		if len(dst)-start+n > maxListLength {
			return nil, false, fmt.Errorf("a list is over the limit of %d members", maxListLength)
		}
		dst = slices.Grow(dst, n)[:len(dst)+n]
		if r.allDefined {
			err = r.readPresent(dst[len(dst)-n:])
		} else {
			err = r.readDefined(dst[len(dst)-n:], r.defined[:n])
		}
		if err != nil {
			return nil, false, err
		}
		r.repeated = r.repeated[n:]
		r.defined = r.defined[n:]
	}
}

// Skip passes over the first rows of the chunk. Whole pages are not decoded, nor even read unless they hold lists.
func (r *Reader[T]) Skip(rows int) (err error) {
	var unwanted []T
	if r.column.vector {
		if err := r.vector.skip(rows); err != nil {
			return err
		}
	}
	if r.column.IsList() {
		for rows, err = r.skipListPages(rows); rows > 0 && err == nil; rows-- {
			unwanted, _, err = r.appendStored(unwanted[:0])
		}
		return err
	}
	for rows, err = r.ensurePage(rows); rows > 0 && err == nil; rows -= len(unwanted) {
		unwanted = codec.Resized(unwanted[:0], min(rows, batchSize))
		err = r.Read(unwanted)
	}
	return err
}

// skipListPages skips whole pages while they lie within the rows to be skipped. It returns how
// many lists must still be read and dropped, counting the tail of one that began on an earlier page.
func (r *Reader[T]) skipListPages(rows int) (int, error) {
	for rows > 0 {
		if _, err := r.ensurePage(0); err != nil {
			return 0, err
		}
		levels := r.repetitions
		starts := 0
		cut := false
		for done := 0; done < r.left && starts <= rows; done += batchSize {
			repeated := resize(&r.repeatedBuffer, min(batchSize, r.left-done))
			if err := levels.read(repeated); err != nil {
				return 0, err
			}
			cut = cut || done == 0 && repeated[0] != 0
			starts += len(repeated)
			for _, level := range repeated {
				starts -= int(level)
			}
		}
		if starts >= rows && cut {
			return rows + 1, nil
		}
		if starts >= rows {
			break
		}
		rows, r.left = rows-starts, 0
	}
	return rows, nil
}

// decodeLevels decodes the next batch of a list column's repetition and definition levels.
func (r *Reader[T]) decodeLevels() error {
	if _, err := r.ensurePage(0); err != nil {
		return err
	}
	n := min(r.left, batchSize)
	r.repeated = resize(&r.repeatedBuffer, n)
	r.defined = resize(&r.definedBuffer, n)
	r.left -= n
	r.allDefined = r.definitions.skipRepeats(r.column.defined, n)
	if r.allDefined {
		return r.repetitions.read(r.repeated)
	}
	return cmp.Or(r.repetitions.read(r.repeated), r.definitions.read(r.defined))
}

// readDefined reads the values that the levels say are present, and moves them to their rows.
func (r *Reader[T]) readDefined(dst []T, levels []int32) error {
	present, full := 0, r.column.defined
	for _, level := range levels {
		if level == full {
			present++
		}
	}
	err := r.readPresent(dst[:present])
	for i := len(dst) - 1; i >= present; i-- {
		if levels[i] == full {
			present--
			dst[i] = dst[present]
		} else {
			dst[i] = r.null
		}
	}
	return err
}

// readPresent reads values that are not null, from the page itself or through the dictionary.
func (r *Reader[T]) readPresent(dst []T) (err error) {
	if !r.indexed {
		r.plain, err = r.convert(dst, r.plain)
		return err
	}
	indices := r.pages.source.indices[:len(dst)]
	if err := r.indices.read(indices); err != nil {
		return err
	}
	if r.gathers && len(dst) > 0 {
		plain, err := r.dictionary.plainNumbers(indices, r.column)
		if err == nil {
			_, err = r.convert(dst, plain)
		}
		return err
	}
	known := r.dictionary.values
	for i, index := range indices {
		if uint(index) >= uint(len(known)) {
			if known, err = r.dictionary.decodeThrough(int(index), r.column, r.convert); err != nil {
				return err
			}
		}
		dst[i] = known[index]
	}
	return nil
}

// ensurePage moves on until a page has values left. It leaves out pages that lie
// wholly within the next skip values, and returns how many of those remain.
func (r *Reader[T]) ensurePage(skip int) (int, error) {
	for r.left == 0 {
		header, err := r.pages.nextHeader()
		if err != nil {
			return 0, err
		}
		count := int(header.DataPageHeader.V.NumValues) + int(header.DataPageHeaderV2.V.NumValues)
		if count < 0 || int64(count) > r.pages.Values {
			return 0, damaged("a page has more values than its column")
		}
		r.pages.Values -= int64(count)
		if header.Type == format.DictionaryPage {
			r.dictionary.reset()
			r.dictionary.pages = r.pages
			r.dictionary.header = header
		}
		if count <= skip {
			r.pages.advance(int(header.CompressedPageSize))
			skip -= count
			continue
		}
		if r.page, err = r.pages.read(r.page, &header); err != nil {
			return 0, err
		}
		if err := r.openPage(&header, count); err != nil {
			return 0, err
		}
	}
	return skip, nil
}

func (r *Reader[T]) openPage(header *format.PageHeader, count int) error {
	repetitions, definitions, values, err := r.cutLevels(header)
	if err != nil {
		return err
	}
	r.repetitions.reset(repetitions, 1)
	r.definitions.reset(definitions, bits.Len(uint(r.column.defined)))
	encoding := max(header.DataPageHeader.V.Encoding, header.DataPageHeaderV2.V.Encoding)
	r.left = count
	r.plain = values
	r.indexed = false
	switch {
	case len(values) == 0, encoding == format.Plain && r.column.Type != Boolean:
	case encoding == format.RLEDictionary, encoding == format.PlainDictionary: //nolint:staticcheck // Older writers still use it.
		r.indexed = true
		r.indices.reset(values[1:], int(values[0]))
	default:
		r.rewritten, err = r.column.plainValues(r.rewritten[:0], values, encoding, count)
		r.plain = r.rewritten
	}
	return err
}

func (r *Reader[T]) cutLevels(header *format.PageHeader) (repetitions, definitions, values []byte, err error) {
	values = r.page
	if v2, ok := header.DataPageHeaderV2.Get(); ok {
		repetitions = values[:v2.RepetitionLevelsByteLength]
		values = values[v2.RepetitionLevelsByteLength:]
		return repetitions, values[:v2.DefinitionLevelsByteLength], values[v2.DefinitionLevelsByteLength:], nil
	}
	if r.column.defined > 0 && header.DataPageHeader.V.DefinitionLevelEncoding != format.RLE {
		return nil, nil, nil, errors.New("the file's nulls are in Parquet's obsolete BIT_PACKED encoding; save it again")
	}
	if r.column.IsList() {
		repetitions, values, err = cutPrefixed(values)
	}
	if r.column.defined > 0 && err == nil {
		definitions, values, err = cutPrefixed(values)
	}
	return repetitions, definitions, values, err
}
