package parquetfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
)

// Values holds the rows of one column, in the fields that its kind uses.
type Values struct {
	Ints    []int64
	Floats  []float64
	Text    []string
	Ends    []uint32 // where each row's list ends in Text
	Missing []bool   // may stop short
}

func (v *Values) isMissing(row int) bool { return row < len(v.Missing) && v.Missing[row] }

// An EncodedGroup is a row group that may be put anywhere in a file.
type EncodedGroup struct {
	Rows   int64
	Chunks []EncodedChunk
	Bytes  []byte
}

// An EncodedChunk describes one column of an EncodedGroup.
type EncodedChunk struct{ Values, Nulls, Bytes, PlainBytes, DictionaryBytes int64 }

// An Encoder holds the buffers for encoding row groups. Each chunk is one data page,
// after a dictionary if its text repeats.
type Encoder struct {
	group                    EncodedGroup
	repetitions, definitions []byte
	page, runs, packed       []byte
	dictionary               intern.Table
	ids                      []uint32
}

// Encode returns a row group that lasts until the next call. It overwrites the columns.
func (e *Encoder) Encode(fields []Field, columns []Values, rows int) (EncodedGroup, error) {
	e.group = EncodedGroup{Rows: int64(rows), Chunks: e.group.Chunks[:0], Bytes: e.group.Bytes[:0]}
	for i, field := range fields {
		e.group.Chunks = append(e.group.Chunks, EncodedChunk{})
		if err := e.encodeChunk(&e.group.Chunks[i], field.Kind, columns[i], rows); err != nil {
			return EncodedGroup{}, err
		}
	}
	return e.group, nil
}

func (e *Encoder) encodeChunk(chunk *EncodedChunk, kind Kind, v Values, rows int) error {
	if kind == TextList {
		v.Text = e.listLevels(&v)
	} else {
		e.flatLevels(&v, rows)
		v.Ints = present(v.Ints, v.Missing)
		v.Floats = present(v.Floats, v.Missing)
		v.Text = present(v.Text, v.Missing)
	}
	chunk.Values = int64(len(e.definitions))
	chunk.Nulls = chunk.Values - int64(len(v.Ints)+len(v.Floats)+len(v.Text))
	header := format.DataPageHeader{
		NumValues: int32(chunk.Values), Encoding: format.Plain, Statistics: format.Statistics{NullCount: chunk.Nulls},
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	}
	if e.buildDictionary(v.Text) {
		header.Encoding = format.RLEDictionary
		if err := e.addDictionaryPage(chunk); err != nil {
			return err
		}
	}
	e.page = e.page[:0]
	var err error
	if kind == TextList {
		err = errors.Join(e.appendLevels(e.repetitions, 1), e.appendLevels(e.definitions, 2))
	} else {
		err = e.appendLevels(e.definitions, 1)
	}
	if kind == Bool {
		e.appendBits(v.Ints)
		v.Ints = nil
	}
	if err = errors.Join(err, e.appendValues(&v, header.Encoding)); err != nil {
		return err
	}
	return e.addPage(chunk, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)})
}

// present drops the missing values, in place.
func present[T any](values []T, missing []bool) []T {
	if len(values) == 0 || !slices.Contains(missing, true) {
		return values
	}
	kept := values[:0]
	for row, absent := range missing {
		if !absent {
			kept = append(kept, values[row])
		}
	}
	return append(kept, values[len(missing):]...)
}

func (e *Encoder) flatLevels(v *Values, rows int) {
	e.definitions = appendRepeated(e.definitions[:0], 1, rows)
	for row, missing := range v.Missing {
		if missing {
			e.definitions[row] = 0
		}
	}
}

// listLevels returns the members of the lists that are present.
func (e *Encoder) listLevels(v *Values) []string {
	const nullList, emptyList, member = 0, 1, 3
	e.repetitions = e.repetitions[:0]
	e.definitions = e.definitions[:0]
	kept, start := 0, 0
	for row, end := range v.Ends {
		e.repetitions = append(e.repetitions, 0)
		switch members := v.Text[start:end]; {
		case v.isMissing(row):
			e.definitions = append(e.definitions, nullList)
		case len(members) == 0:
			e.definitions = append(e.definitions, emptyList)
		default:
			e.repetitions = appendRepeated(e.repetitions, 1, len(members)-1)
			e.definitions = appendRepeated(e.definitions, member, len(members))
			kept += copy(v.Text[kept:], members)
		}
		start = int(end)
	}
	return v.Text[:kept]
}

func appendRepeated(levels []byte, level byte, n int) []byte {
	start := len(levels)
	levels = slices.Grow(levels, n)[:start+n]
	if n > 0 {
		added := levels[start:]
		added[0] = level
		for filled := 1; filled < n; filled *= 2 {
			copy(added[filled:], added[:filled])
		}
	}
	return levels
}

func (e *Encoder) appendLevels(levels []byte, bitWidth int) (err error) {
	e.runs, err = (&rle.Encoding{BitWidth: bitWidth}).EncodeLevels(e.runs[:0], levels)
	e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(e.runs))), e.runs...)
	return err
}

// dictionaryTrial is how many strings are numbered between checks that enough of them repeat.
var dictionaryTrial = threshold.Size{Normal: 32 << 10, Tiny: 16}

// buildDictionary numbers the strings, unless it finds that too few of them repeat.
func (e *Encoder) buildDictionary(text []string) bool {
	step := dictionaryTrial.Get()
	e.dictionary.Reset()
	e.ids = codec.Resized(e.ids[:0], len(text))
	for start := 0; start < len(text); start += step {
		end := min(start+step, len(text))
		e.dictionary.Add(e.ids[start:end], text[start:end])
		if 10*e.dictionary.Len() > 9*end {
			return false
		}
	}
	return len(text) > 0
}

func (e *Encoder) addDictionaryPage(chunk *EncodedChunk) error {
	e.page = e.page[:0]
	for id := range uint32(e.dictionary.Len()) {
		e.appendString(e.dictionary.Key(id))
	}
	header := format.DictionaryPageHeader{NumValues: int32(e.dictionary.Len()), Encoding: format.Plain}
	err := e.addPage(chunk, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)})
	chunk.DictionaryBytes = chunk.Bytes
	return err
}

// appendString replaces invalid bytes, for which other programs would refuse the whole file.
func (e *Encoder) appendString(s string) {
	s = strings.ToValidUTF8(s, "\uFFFD")
	e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(s))), s...)
}

// appendBits packs booleans eight to a byte, from its lowest bit.
func (e *Encoder) appendBits(values []int64) {
	for i, bit := range values {
		if i%8 == 0 {
			e.page = append(e.page, 0)
		}
		e.page[len(e.page)-1] |= byte(bit) << (i % 8)
	}
}

func (e *Encoder) appendValues(v *Values, encoding format.Encoding) (err error) {
	if encoding == format.RLEDictionary {
		bitWidth := max(1, bits.Len(uint(e.dictionary.Len()-1)))
		ids := unsafe.Slice((*int32)(unsafe.Pointer(&e.ids[0])), len(e.ids))
		e.runs, err = (&rle.Encoding{BitWidth: bitWidth}).EncodeInt32(e.runs[:0], ids)
		e.page = append(append(e.page, byte(bitWidth)), e.runs...)
		return err
	}
	e.page = append(append(e.page, codec.Bytes(v.Ints)...), codec.Bytes(v.Floats)...)
	for _, s := range v.Text {
		e.appendString(s)
	}
	return nil
}

// addPage compresses the page and adds it to the group.
func (e *Encoder) addPage(chunk *EncodedChunk, header format.PageHeader) error {
	if len(e.page) > math.MaxInt32/2 {
		return errors.New("a cell of over 1 GiB cannot be written as Parquet")
	}
	e.packed = s2.EncodeSnappy(e.packed[:cap(e.packed)], e.page)
	header.UncompressedPageSize = int32(len(e.page))
	header.CompressedPageSize = int32(len(e.packed))
	header.CRC = int32(crc32.ChecksumIEEE(e.packed))
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	e.group.Bytes = append(append(e.group.Bytes, encoded...), e.packed...)
	chunk.Bytes += int64(len(encoded) + len(e.packed))
	chunk.PlainBytes += int64(len(encoded) + len(e.page))
	return err
}
