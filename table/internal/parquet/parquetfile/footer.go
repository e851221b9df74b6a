package parquetfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/format"
)

// A Footer says what a file holds and where.
type Footer struct {
	Columns []Column
	Groups  []Group
}

// A Group is a row group, with a chunk for each of the file's columns.
type Group struct {
	Rows   int64
	Chunks []Chunk
}

// A Chunk is the pages of one column in one group.
type Chunk struct {
	Offset, Bytes, Values int64
	Codec                 format.CompressionCodec
	parts                 []Chunk // as in Column
}

// These are the parts of format.FileMetaData that reading needs. The whole is ten times the size.
type (
	storedFooter struct {
		Schema []format.SchemaElement `thrift:"2,required"`
		Groups []storedGroup          `thrift:"4,optional"`
		Notes  []storedNote           `thrift:"5,optional"`
	}
	storedNote struct {
		Key   string `thrift:"1,required"`
		Value string `thrift:"2,optional"`
	}
	storedGroup struct {
		Chunks []storedChunk `thrift:"1,required"`
		Rows   int64         `thrift:"3,required"`
	}
	storedChunk struct {
		Elsewhere string      `thrift:"1,optional"`
		Pages     storedPages `thrift:"3,required"`
	}
	storedPages struct {
		Codec            format.CompressionCodec `thrift:"4,required"`
		Values           int64                   `thrift:"5,required"`
		Bytes            int64                   `thrift:"7,required"`
		DataOffset       int64                   `thrift:"9,required"`
		DictionaryOffset int64                   `thrift:"11,optional"`
	}
)

// ReadFooter reads the footer of a file of the given size, and checks it against that size.
func ReadFooter(file io.ReaderAt, size int64) (Footer, error) {
	var tail [8]byte
	if size >= int64(len(Magic)+len(tail)) {
		if err := readAt(file, tail[:], size-int64(len(tail))); err != nil {
			return Footer{}, err
		}
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	start := size - int64(len(tail)) - length
	switch {
	case string(tail[4:]) == "PARE":
		return Footer{}, errors.New("the Parquet file is encrypted")
	case string(tail[4:]) != Magic:
		return Footer{}, errors.New("the file does not end as Parquet does: it is cut short, or in another format")
	case start < int64(len(Magic)):
		return Footer{}, damaged("its footer is longer than the file")
	case length > maxFooterBytes:
		return Footer{}, errors.New("the Parquet footer is over the limit of 256 MiB")
	}
	encoded := make([]byte, length)
	if err := readAt(file, encoded, start); err != nil {
		return Footer{}, err
	}
	var stored storedFooter
	if _, err := decodeThrift(encoded, &stored); err != nil {
		return Footer{}, damaged("its footer cannot be read")
	}
	columns, err := columnsOf(stored.Schema)
	if err != nil {
		return Footer{}, err
	}
	markPandasIndex(columns, stored.Notes)
	footer := Footer{Columns: columns}
	for _, group := range stored.Groups {
		if group.Rows == 0 {
			continue
		}
		checked, err := group.check(columns, start)
		if err != nil {
			return Footer{}, err
		}
		footer.Groups = append(footer.Groups, checked)
	}
	footer.foldVectors()
	return footer, nil
}

// ReadTail returns all that [ReadFooter] would read, which is the end of the file, or nothing if that is over limit bytes.
func ReadTail(file io.ReaderAt, size, limit int64) ([]byte, error) {
	var end [8]byte
	if err := readAt(file, end[:], max(0, size-int64(len(end)))); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(end[:])) + int64(len(end))
	if length > min(size, limit) {
		return nil, nil
	}
	tail := make([]byte, length)
	return tail, readAt(file, tail, size-length)
}

func (g storedGroup) check(columns []Column, end int64) (Group, error) {
	if len(g.Chunks) != len(columns) || g.Rows < 0 || g.Rows > math.MaxInt32 {
		return Group{}, damaged("a row group does not fit the schema")
	}
	group := Group{Rows: g.Rows, Chunks: make([]Chunk, len(columns))}
	for i, stored := range g.Chunks {
		pages := stored.Pages
		chunk := Chunk{Offset: pages.DataOffset, Bytes: pages.Bytes, Values: pages.Values, Codec: pages.Codec}
		if pages.DictionaryOffset > 0 && pages.DictionaryOffset < pages.DataOffset {
			chunk.Offset = pages.DictionaryOffset
		}
		switch {
		case stored.Elsewhere != "":
			return Group{}, errors.New("the Parquet file only lists the data of other files; name those")
		case chunk.Offset < int64(len(Magic)) || chunk.Bytes <= 0 || chunk.Bytes > end-chunk.Offset:
			return Group{}, damaged("column " + columns[i].Name + " lies outside the file")
		case chunk.Values < g.Rows || chunk.Values > g.Rows && !columns[i].IsList():
			return Group{}, damaged("column " + columns[i].Name + " does not have one value for each row")
		}
		group.Chunks[i] = chunk
	}
	return group, nil
}

func readAt(file io.ReaderAt, into []byte, offset int64) error {
	n, err := file.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends early")
	}
	return err
}

func markPandasIndex(columns []Column, notes []storedNote) {
	for _, note := range notes {
		var pandas struct {
			Index []string `json:"index_columns"`
		}
		// A range is described by an object, which fails here, and has no column.
		if note.Key != "pandas" || json.Unmarshal([]byte(note.Value), &pandas) != nil || len(pandas.Index) != 1 {
			continue
		}
		for i := range columns {
			columns[i].PandasIndex = columns[i].Name == pandas.Index[0]
		}
	}
}
