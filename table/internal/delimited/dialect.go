package delimited

import (
	"bytes"
	"fmt"
	"iter"
	"strings"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/message"
)

// alignedSpaces stands among the delimiters for two or more spaces, or a tab.
const alignedSpaces = 0x80

var delimiterNames = map[byte]string{'\t': "tab", ';': "semicolon", '|': "bar", ',': "comma", scan.Spaces: "space", alignedSpaces: "aligned", 0: "none"}

// ParseDelimiter returns the byte that Options.Delimiter stands for, or 0 for none.
func ParseDelimiter(given string) (byte, error) {
	for delimiter, name := range delimiterNames {
		if strings.EqualFold(given, name) {
			return delimiter, nil
		}
	}
	switch {
	case given == "":
		return 0, nil
	case given == `\t`:
		return '\t', nil
	case len(given) == 1 && given[0] < 0x80 && !strings.ContainsAny(given, "\"\r\n"):
		return given[0], nil
	}
	return 0, fmt.Errorf("--delimiter must be one ASCII character other than a quote, or tab, space, aligned or none, not %q", given)
}

func delimiterOf(s scan.Syntax) byte {
	if s.Aligned {
		return alignedSpaces
	}
	return s.Delimiter
}

func describeSyntax(s scan.Syntax) string {
	switch name, named := delimiterNames[s.Delimiter]; {
	case s.Delimiter == 0:
		return "one column"
	case s.Aligned:
		return "aligned by spaces"
	case named:
		return name + "-separated"
	}
	return "separated by " + message.Excerpt(string(s.Delimiter))
}

// syntax completes a delimiter with the options.
func (d *dialectFinder) syntax(delimiter byte) scan.Syntax {
	s := scan.Syntax{Delimiter: delimiter, Quoting: scan.Strict, KeepSpaces: d.options.KeepSpaces, Backslash: d.options.Quotes == "backslash"}
	if delimiter == alignedSpaces {
		s.Delimiter, s.Aligned = scan.Spaces, true
	}
	switch {
	case d.options.Quotes == "none":
		s.Quoting = scan.NoQuoting
	case d.options.Quotes != "":
	case s.Delimiter == '\t', s.Delimiter == scan.Spaces, delimiter == 0 && d.extension != "csv":
		s.Quoting = scan.Lenient
	}
	return s
}

// remarksOf says which lines among the rows are comments. One that could be a row is so only if the file starts with comments.
func remarksOf(s scan.Syntax, commentsAbove bool) scan.Remarks {
	switch {
	case commentsAbove, s.Delimiter == scan.Spaces:
		return scan.AllRemarks
	case s.Delimiter == 0:
		return scan.NoRemarks
	}
	return scan.UndividedRemarks
}

// sampleChunks yields some cells at a time, with how many of their rows are among the first n.
// Unless the text is whole, its end may be inside a record.
func sampleChunks(scanner *scan.Scanner, text []byte, whole bool, n int) iter.Seq2[*scan.Cells, int] {
	const step = 64 << 10
	return func(yield func(*scan.Cells, int) bool) {
		for n > 0 && len(text) > 0 {
			e, _ := scanner.Measure(text, step, whole)
			if e.Bytes == 0 {
				e, _ = scanner.Measure(text, 1, true) // As far as can be seen, a quote is not closed.
			}
			cells := scanner.Split(text[:e.Bytes])
			if cells.Rows > 0 && !yield(cells, min(n, cells.Rows)) {
				return
			}
			text, n = text[e.Bytes:], n-cells.Rows
		}
	}
}

// pastComments returns the length of the comments and blank lines at the top of some text.
func pastComments(text []byte) (length int) {
	for line := range bytes.Lines(text) {
		if !scan.IsRemark(line) && len(bytes.TrimSpace(line)) > 0 {
			break
		}
		length += len(line)
	}
	return length
}
