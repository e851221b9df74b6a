package split

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

const jsonSpace = " \t\r\n"

// startsArrayOfObjects reports whether text starts as [{"key" does.
func startsArrayOfObjects(text []byte) bool {
	for _, want := range []string{"[", "{", `"}`} {
		text = bytes.TrimLeft(text, jsonSpace)
		if len(text) == 0 || !bytes.ContainsAny(text[:1], want) {
			return false
		}
		text = text[1:]
	}
	return true
}

// An arrayReader turns a JSON array into JSON Lines, in place. It follows only strings and
// brackets, and leaves the rest of the syntax to whatever parses the lines.
type arrayReader struct {
	io.Reader
	depth             int
	inString, escaped bool
}

var (
	errOpenArray  = errors.New("the JSON array is not closed: the file is truncated")
	errAfterArray = errors.New("something other than another array follows the JSON array")
)

func (r *arrayReader) Read(to []byte) (int, error) {
	n, err := r.Reader.Read(to)
	for i, c := range to[:n] {
		switch {
		case c == '\n' && r.inString:
			to[i] = '\r' // It is as invalid there, and keeps one object on each line.
		case r.escaped:
			r.escaped = false
		case r.inString:
			r.inString, r.escaped = c != '"', c == '\\'
		case c == '\n', c == '\r', c == '\t', c == ' ':
			to[i] = ' '
		case r.depth == 0 && strings.IndexByte(byteOrderMark, c) >= 0:
		case r.depth == 0 && c != '[':
			return i, errAfterArray
		case c == '"':
			r.inString = true
		case c == '[', c == '{':
			if r.depth == 0 {
				to[i] = ' '
			}
			r.depth++
		case r.depth == 1 && c == ',':
			to[i] = '\n'
		case r.depth == 1 && c == ']':
			to[i] = '\n'
			r.depth--
		case r.depth > 1 && (c == ']' || c == '}'):
			r.depth--
		}
	}
	if errors.Is(err, io.EOF) && r.depth > 0 {
		return n, errOpenArray
	}
	return n, err
}
