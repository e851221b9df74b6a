package split

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

const (
	pdfMagic  = "%PDF-"
	saveAsCSV = "; save the sheet as CSV"
	unpack    = "; unpack it first (gzip, zstd, bzip2, xz and zip are read as they are)"
	convert   = "; convert it to CSV or Parquet"
)

// binaryKinds are tried in order. Each has its magic at an offset, and may need a word near the start.
var binaryKinds = []struct {
	at                int
	magic, word, what string
}{
	{0, "PK\x03\x04", "xl/", "an Excel workbook, not text"},
	{0, "PK\x03\x04", "opendocument.spreadsheet", "an OpenDocument workbook" + saveAsCSV},
	{0, "PK\x03\x04", "word/", "a Word document; save it as plain text"},
	{0, "PK\x03\x04", "[Content_Types]", "an Office file, not text"},
	{0, "PK\x03\x04", "", "a zip archive, which is read only from a file whose name ends in .zip"},
	{0, "\xd0\xcf\x11\xe0", "", "an Excel 97 workbook, one with a password, or another old Office file; save it as .xlsx or CSV"},
	{0, "BZh", "1AY&SY", "compressed twice" + unpack},
	{0, "\xfd7zXZ", "", "compressed twice" + unpack},
	{0, "\x28\xb5\x2f\xfd", "", "compressed twice" + unpack},
	{0, "\xff\x06\x00\x00sNaPpY", "", "compressed with Snappy" + unpack},
	{0, "\x1f\x9d", "", "compressed with compress" + unpack},
	{0, "\x5d\x00\x00", "", "compressed with LZMA" + unpack},
	{0, "Rar!\x1a", "", "a RAR archive" + unpack},
	{0, "PK\x05\x06", "", "an empty zip archive"},
	{0, "\x04\x22\x4d\x18", "", "compressed with LZ4" + unpack},
	{0, "7z\xbc\xaf", "", "a 7-Zip archive" + unpack},
	{0, "\x1f\x8b", "", "compressed twice" + unpack},
	{257, "ustar", "", "a tar archive" + unpack},
	{0, "PAR1", "", "a Parquet file, not text"},
	{0, "ARROW1", "", "an Arrow or Feather file" + convert},
	{0, "ORC", "", "an ORC file" + convert},
	{0, "Obj\x01", "", "an Avro file" + convert},
	{0, "SQLite format 3", "", "an SQLite database; export the table as CSV"},
	{8, "DUCK", "", "a DuckDB database; export the table as CSV or Parquet"},
	{0, NumPyMagic, "", "a NumPy array, not text"},
	{0, "\x80\x04\x95", "", "a Python pickle" + convert},
	{0, "\x80\x05\x95", "", "a Python pickle" + convert},
	{0, "X\n\x00\x00\x00", "", "an R object" + convert},
	{0, "RDX", "", "an R workspace" + convert},
	{0, "MATLAB ", "", "a MATLAB file" + convert},
	{0, "SEQ\x06", "", "a Hadoop sequence file" + convert},
	{0, "GIF8", "", "a GIF image, not text"},
	{0, "\x89HDF", "", "an HDF5 file" + convert},
	{0, "$FL2", "", "an SPSS file" + convert},
	{0, "<stata_dta>", "", "a Stata file" + convert},
	{0, pdfMagic, "", "a PDF document, not text"},
	{0, "\x89PNG", "", "a PNG image, not text"},
	{0, "\xff\xd8\xff", "", "a JPEG image, not text"},
	{0, "\x7fELF", "", "a program, not text"},
}

// LooksBinary reports whether a file's start is not plain UTF-8. It guards against text that happens to start with some format's magic.
func LooksBinary(start []byte) bool {
	lines := start[:bytes.LastIndexByte(start, '\n')+1]
	return bytes.IndexByte(start, 0) >= 0 || !utf8.Valid(lines) || bytes.HasPrefix(start, []byte(pdfMagic))
}

// RefuseBinary returns an error that says what a file is, if it is not text.
func RefuseBinary(name string, start []byte) error {
	if !LooksBinary(start) {
		return nil
	}
	zeros := bytes.Count(start, []byte{0})
	controls := 0
	for _, c := range start {
		if c < '\t' || c > '\r' && c < 0x1b {
			controls++
		}
	}
	if controls == 0 && !bytes.HasPrefix(start, []byte(pdfMagic)) {
		return nil // It is text in another encoding.
	}
	for _, kind := range binaryKinds {
		if bytes.HasPrefix(start[min(kind.at, len(start)):], []byte(kind.magic)) && bytes.Contains(start, []byte(kind.word)) {
			return fmt.Errorf("%s is %s", name, kind.what)
		}
	}
	switch {
	case zeros == 0 || controls < 4 || controls < len(start)/20:
		return nil
	case zeros > len(start)/3 && zeros <= len(start)/2+1 && zeros == controls:
		order := "le"
		if start[0] == 0 {
			order = "be"
		}
		return fmt.Errorf("%s looks like UTF-16 without its byte-order mark; if so, give --encoding utf-16%s", name, order)
	}
	return fmt.Errorf("%s is a binary file, not text", name)
}
