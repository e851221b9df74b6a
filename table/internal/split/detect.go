package split

import (
	"bytes"
	"strings"
)

const (
	headBytes     = 16 << 10
	byteOrderMark = "\ufeff"
)

// Expected says what the files of a source may be.
type Expected struct {
	Encoding string // one that passes CheckEncoding
	// BareCR lets a carriage return end lines, in a file whose first line ends so, as most near its start do.
	BareCR bool
	// Text refuses files that are plainly something else.
	Text bool
	// Zeros lets text start with zero bytes, as a log does that was rotated in place.
	Zeros bool
	// Table says that the files are one table, and JSON that they may be JSON.
	Table, JSON bool
	// Lines refuses lines that the memory budget cannot hold.
	Lines LineBudget
}

// detect reads a file's start, and adds the layers of the coding that it finds there.
func (h *Head) detect(f *File, expected Expected) error {
	wanted := int64(headBytes)
	if !f.isPipe() && !f.InArchive() {
		wanted = min(wanted, f.Size+1) // A folder of small files would otherwise be mostly garbage.
	}
	if err := h.Extend(int(wanted)); err != nil {
		return err
	}
	if err := h.detectCompression(); err != nil {
		return err
	}
	if !isBinaryTable(h.Text) {
		if err := h.detectEncoding(expected.Encoding); err != nil {
			return err
		}
		if err := h.detectBareCR(expected.BareCR); err != nil {
			return err
		}
	}
	if rest, marked := bytes.CutPrefix(h.Text, []byte(byteOrderMark)); marked {
		h.Text = rest
		h.Offset = int64(len(byteOrderMark))
		h.partial = min(h.partial, len(rest))
	}
	switch {
	case expected.Text && expected.Zeros:
		return RefuseBinary(f.Name, bytes.TrimLeft(h.Text, "\x00"))
	case expected.Text:
		return RefuseBinary(f.Name, h.Text)
	case expected.JSON && startsArrayOfObjects(h.Text):
		h.coding.JSONArray = true
		h.rewind()
		h.stream.Reader = &arrayReader{Reader: h.stream.Reader}
		return h.Extend(headBytes)
	}
	return nil
}

// rewind gives the text back to the stream, to be read again through another layer.
func (h *Head) rewind() {
	h.stream.Reader = h.before(h.stream.Reader)
	h.Text, h.Whole = nil, false
}

func (h *Head) detectCompression() error {
	switch magic := string(h.Text[:min(len(h.Text), 4)]); {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		h.coding.Compression = "gzip"
	case magic == "\x28\xb5\x2f\xfd", len(magic) == 4 && magic[0]&0xf0 == 0x50 && magic[1:] == "\x2a\x4d\x18":
		h.coding.Compression = "zstd"
	case magic == "\xfd7zX":
		h.coding.Compression = "xz"
	case isBzip2(h.Text):
		h.coding.Compression = "bzip2"
	default:
		return nil
	}
	h.rewind()
	if err := h.stream.decompress(h.coding.Compression, 1); err != nil {
		return err
	}
	return h.Extend(headBytes)
}

// isBzip2 also looks for the mark of a block or of the end, since BZh could start a word.
func isBzip2(start []byte) bool {
	return len(start) >= 10 && string(start[:3]) == "BZh" && (string(start[4:10]) == "1AY&SY" || string(start[4:10]) == "\x17rE8P\x90")
}

// NumPyMagic starts an .npy file.
const NumPyMagic = "\x93NUMPY"

// isBinaryTable reports whether a file is of a format whose bytes must not be decoded as text.
func isBinaryTable(start []byte) bool {
	return bytes.HasPrefix(start, []byte(ZipMagic)) || bytes.HasPrefix(start, []byte(NumPyMagic)) ||
		bytes.HasPrefix(start, []byte("PAR1")) && bytes.ContainsAny(start[:min(len(start), 64)], "\x00\x15")
}

func (h *Head) detectEncoding(given string) error {
	name := strings.ToLower(given)
	if name == "" || name == "utf-16" {
		switch string(h.Text[:min(len(h.Text), 2)]) {
		case "\xff\xfe":
			name = "utf-16le"
		case "\xfe\xff":
			name = "utf-16be"
		}
	}
	if e, _ := encodingNamed(name); e == nil { // The name has been checked.
		return nil
	}
	h.coding.Encoding = name
	h.rewind()
	h.stream.decode(name)
	return h.Extend(headBytes)
}

// mostlyBareCR reports whether a carriage return, outside quotes, ends the first line, and at least half of all.
func mostlyBareCR(text []byte) bool {
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	first, _, found := bytes.Cut(bytes.TrimRight(line, "\r"), []byte{'\r'})
	feeds := bytes.Count(text, []byte{'\n'})
	return found && (feeds == 0 || bytes.Count(first, []byte{'"'})%2 == 0 && bytes.Count(text, []byte{'\r'})-bytes.Count(text, []byte("\r\n")) >= feeds)
}

func (h *Head) detectBareCR(allowed bool) error {
	if !allowed || bytes.IndexByte(h.Text, '\n') >= 0 && !mostlyBareCR(h.Text) {
		return nil
	}
	if err := h.Extend(4 * headBytes); err != nil {
		return err
	}
	if !mostlyBareCR(h.Text) {
		return nil
	}
	h.coding.BareCR = true
	h.rewind()
	h.stream.Reader = bareCRReader{h.stream.Reader}
	return h.Extend(headBytes)
}
