package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"
)

// readColumn returns at most limit rows of a chunk, from row skip on, each as a list. A null list is nil.
func readColumn[T float64 | string](file []byte, column *Column, group Group, chunk Chunk, skip, limit int) ([][]T, error) {
	var reader Reader[T]
	reader.Reset(&Source{File: bytes.NewReader(file)}, column, chunk)
	err := reader.Skip(skip)
	var rows [][]T
	for row := skip; row < min(int(group.Rows), limit) && err == nil; row++ {
		cell, present := make([]T, 1), true
		if column.IsList() {
			cell, present, err = reader.AppendList(cell[:0])
		} else {
			err = reader.Read(cell)
		}
		if !present {
			cell = nil
		}
		rows = append(rows, cell)
	}
	return rows, err
}

// readFile reads the first rows of every column in every way that it allows.
func readFile(file []byte) error {
	const limit = 200
	footer, err := ReadFooter(bytes.NewReader(file), int64(len(file)))
	for _, group := range footer.Groups {
		for i := range footer.Columns {
			column := &footer.Columns[i]
			if column.Unreadable == "" && err == nil {
				_, err = readColumn[string](file, column, group, group.Chunks[i], 0, limit)
			}
			if column.Unreadable == "" && err == nil && column.IsNumber() {
				_, err = readColumn[float64](file, column, group, group.Chunks[i], int(min(group.Rows/2, limit)), limit)
			}
		}
	}
	return err
}

func TestListsReadBackFromAnyRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var values Values
		var want [][]string
		for range rapid.IntRange(1, 6).Draw(t, "rows") {
			length := rapid.SampledFrom([]int{-1, 0, 1, 2, batchSize - 1, batchSize, batchSize + 1}).Draw(t, "length")
			var list []string
			if length >= 0 {
				list = slices.Repeat([]string{"a", rapid.String().Draw(t, "member")}, length)[:length]
			}
			values.Text = append(values.Text, list...)
			values.Missing = append(values.Missing, list == nil)
			values.Ends = append(values.Ends, uint32(len(values.Text)))
			want = append(want, list)
		}
		fields := []Field{{"tags", TextList}}
		var file bytes.Buffer
		group, err := new(Encoder).Encode(fields, []Values{values}, len(want))
		writer := NewWriter(&file, fields)
		if err := errors.Join(err, writer.Add(group), writer.Close()); err != nil {
			t.Fatal(err)
		}
		footer, err := ReadFooter(bytes.NewReader(file.Bytes()), int64(file.Len()))
		if err != nil {
			t.Fatal(err)
		}
		for skip := range want {
			got, err := readColumn[string](file.Bytes(), &footer.Columns[0], footer.Groups[0], footer.Groups[0].Chunks[0], skip, len(want))
			if err != nil || !slices.EqualFunc(got, want[skip:], func(a, b []string) bool { return slices.Equal(a, b) && (a == nil) == (b == nil) }) {
				t.Fatalf("from row %d: %v", skip, err)
			}
		}
	})
}

func TestSkipCountsListsThatPagesCut(t *testing.T) {
	want := [][]string{{"a", "b", "c"}, {"d"}, {"e", "f", "g", "h", "i"}, {"j"}, {"k", "l"}}
	members := slices.Concat(want...)
	repetitions := []byte{0, 1, 1, 0, 0, 1, 1, 1, 1, 0, 0, 1}
	columns, _ := columnsOf(schemaOf([]Field{{"tags", TextList}}))
	for size := 1; size <= len(members); size++ {
		var e Encoder
		for start := 0; start < len(members); start += size {
			n := min(size, len(members)-start)
			header := format.DataPageHeader{NumValues: int32(n), DefinitionLevelEncoding: format.RLE}
			e.page = nil
			err := errors.Join(e.appendLevels(repetitions[start:][:n], 1), e.appendLevels(bytes.Repeat([]byte{3}, n), 2),
				e.appendValues(&Values{Text: members[start:][:n]}, format.Plain), e.addPage(new(EncodedChunk), format.PageHeader{DataPageHeader: thrift.New(header)}))
			if err != nil {
				t.Fatal(err)
			}
		}
		chunk := Chunk{Bytes: int64(len(e.group.Bytes)), Values: int64(len(members)), Codec: format.Snappy}
		for skip := range want {
			got, err := readColumn[string](e.group.Bytes, &columns[0], Group{Rows: 5}, chunk, skip, 5)
			if err != nil || !slices.EqualFunc(got, want[skip:], slices.Equal) {
				t.Fatalf("pages of %d, from row %d: %q, %v", size, skip, got, err)
			}
		}
	}
}

func TestRareTypesAsText(t *testing.T) {
	for want, c := range map[string]struct {
		Column
		value string
	}{
		"-2.5":                                 {Column{Type: Real, width: 2}, "\x00\xc1"},
		"+Inf":                                 {Column{Type: Real, width: 2}, "\x00\x7c"},
		"4294967295":                           {Column{Type: Unsigned, width: 4}, "\xff\xff\xff\xff"},
		"0xff00":                               {Column{Type: Binary}, "\xff\x00"},
		"-0.001":                               {Column{Type: Decimal, bytewise: true, scale: 3}, "\xff"},
		"00:00:01.5":                           {Column{Type: Time, width: 4, unit: 1e6}, "\xdc\x05\x00\x00"},
		"1970-01-01T00:00:00.000000001Z":       {Column{Type: Timestamp, width: 8, unit: 1, utc: true}, "\x01\x00\x00\x00\x00\x00\x00\x00"},
		"30313233-3435-3637-3839-616263646566": {Column{Type: UUID, width: 16}, "0123456789abcdef"},
	} {
		if got, err := c.appendText(nil, []byte(c.value)); string(got) != want || err != nil {
			t.Errorf("%q, %v; want %q", got, err, want)
		}
	}
}

func framed(pages, footer []byte) []byte {
	return slices.Concat([]byte(Magic), pages, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(Magic))
}

// claiming returns a file whose one column of integers has a page with this header.
func claiming(t *testing.T, codec format.CompressionCodec, header format.PageHeader, page []byte) []byte {
	header.CompressedPageSize = int32(len(page))
	pages, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	if err != nil {
		t.Fatal(err)
	}
	pages = append(pages, page...)
	chunk := storedChunk{Pages: storedPages{Codec: codec, Values: math.MaxInt32, Bytes: int64(len(pages)), DataOffset: 4}}
	schema := schemaOf([]Field{{"n", Int}})
	schema[1].RepetitionType = thrift.New(format.Required)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &storedFooter{Schema: schema, Groups: []storedGroup{{[]storedChunk{chunk}, math.MaxInt32}}})
	if err != nil {
		t.Fatal(err)
	}
	return framed(pages, footer)
}

func TestClaimedSizesCostNothing(t *testing.T) {
	const huge = 400 << 20
	data := func(encoding format.Encoding) format.PageHeader {
		return format.PageHeader{UncompressedPageSize: huge, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: huge / 8, Encoding: encoding})}
	}
	dictionary := format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: huge})}
	for name, file := range map[string][]byte{
		"footer":        []byte("PAR1....\xff\xff\xff\x7fPAR1"),
		"schema list":   framed(nil, []byte("\x29\xfc\xff\xff\xff\xff\x07")),
		"nesting":       framed(nil, []byte(strings.Repeat("\x1c", 1<<20))),
		"nested lists":  framed(nil, []byte(strings.Repeat("\x19", 1<<20))),
		"snappy page":   claiming(t, format.Snappy, data(format.Plain), binary.AppendUvarint(nil, huge)),
		"zstd page":     claiming(t, format.Zstd, data(format.Plain), []byte("\x28\xb5\x2f\xfd\xa0\x00\x00\x00\x19")),
		"LZ4 page":      claiming(t, format.Lz4Raw, data(format.Plain), []byte("\xff\xff")),
		"dictionary":    claiming(t, format.Uncompressed, dictionary, make([]byte, 8)),
		"run of values": claiming(t, format.Uncompressed, data(format.RLEDictionary), []byte("\x01\xfe\xff\xff\xff\x0f\x01")),
		"differences":   claiming(t, format.Uncompressed, data(format.DeltaBinaryPacked), []byte("\x80\x01\x04\x80\x80\x80\x19\x00")),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := readFile(file)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrDamaged) || allocated > 8<<20 {
			t.Errorf("%s: %v, after %d bytes", name, err, allocated)
		}
	}
}

// FuzzRead looks for panics and hangs. The tests of package table check the values of its seeds.
func FuzzRead(f *testing.F) {
	names, _ := filepath.Glob("../../../testdata/*/*.parquet")
	for _, name := range names {
		file, err := os.ReadFile(name)
		if err := errors.Join(err, readFile(file)); err != nil {
			f.Fatalf("%s: %v", name, err)
		}
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if err := readFile(file); err != nil && len(file) < 1<<10 && len(err.Error()) > 2<<10 {
			t.Errorf("an error of %d bytes", len(err.Error()))
		}
	})
}
