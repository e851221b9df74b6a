package delimited

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
)

var delimiterNames = map[byte]string{'\t': "tab", ';': "semicolon", '|': "bar", ',': "comma", scan.Spaces: "space", 0: "none"}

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
	return 0, fmt.Errorf("--delimiter must be one ASCII character other than a quote, or tab, space or none, not %q", given)
}

func describeDelimiter(delimiter byte) string {
	switch name, named := delimiterNames[delimiter]; {
	case delimiter == 0:
		return "one column"
	case named:
		return name + "-separated"
	}
	return "separated by " + message.Excerpt(string(delimiter))
}

// A dialectFinder decides how the first rows of a file divide into cells.
type dialectFinder struct {
	options   *format.Options
	extension string
	scanner   scan.Scanner
}

func (d *dialectFinder) syntax(delimiter byte) scan.Syntax {
	s := scan.Syntax{Delimiter: delimiter, Quoting: scan.Strict, KeepSpaces: d.options.KeepSpaces}
	if delimiter == '\t' || delimiter == scan.Spaces || delimiter == 0 && d.extension != "csv" {
		s.Quoting = scan.Lenient
	}
	return s
}

// find returns the syntax of some text and the usual number of cells in its rows.
// If no delimiter fits, ragged is one that most rows hold all the same, or 0.
func (d *dialectFinder) find(text []byte, whole bool) (syntax scan.Syntax, width int, ragged byte) {
	if d.options.Delimiter != "" {
		delimiter, _ := ParseDelimiter(d.options.Delimiter) // Open has checked it.
		return d.syntax(delimiter), d.widths(text, whole, delimiter).usual, 0
	}
	var best rowWidths
	for _, delimiter := range []byte{'\t', ';', '|', ',', scan.Spaces} {
		if !d.couldSplit(text, delimiter) || best.usual > 0 && delimiter == scan.Spaces {
			continue
		}
		w := d.widths(text, whole, delimiter)
		if w.usual == 1 || 2*w.usualRows <= w.rows {
			if ragged == 0 && delimiter != scan.Spaces && 2*w.dividedRows > w.rows {
				ragged = delimiter
			}
			continue
		}
		if best.usual == 0 || best.fitsByChance(w, delimiter) {
			best, syntax = w, d.syntax(delimiter)
		}
		if !best.cutsQuotes && best.title == "" {
			break
		}
	}
	if best.usual > 0 {
		return syntax, best.usual, 0
	}
	return d.syntax(0), 1, ragged
}

func (d *dialectFinder) couldSplit(text []byte, delimiter byte) bool {
	switch {
	case delimiter == scan.Spaces:
		return d.extension != "csv" && d.extension != "tsv" && bytes.ContainsAny(text, " \t")
	case delimiter == ',' && d.options.Decimal == "," && bytes.IndexByte(text, '"') < 0:
		line, _, _ := bytes.Cut(text[pastComments(text):], []byte{'\n'})
		return hasCommaBeforeLetter(line)
	}
	return bytes.IndexByte(text, delimiter) >= 0
}

// hasCommaBeforeLetter tells the header "x,y" from "1,5" and "weight, kg".
func hasCommaBeforeLetter(line []byte) bool {
	_, rest, _ := bytes.Cut(line, []byte{','})
	for after := range bytes.SplitSeq(rest, []byte{','}) {
		if next, _ := utf8.DecodeRune(after); unicode.IsLetter(next) {
			return true
		}
	}
	return false
}

// fitsByChance reports whether a later delimiter explains the rows better: the first is in
// the table's values, so that it cuts through quotes or makes a title of the header.
func (w rowWidths) fitsByChance(later rowWidths, delimiter byte) bool {
	if later.cutsQuotes {
		return false
	}
	return w.cutsQuotes || later.title == "" && later.usualRows == later.rows &&
		strings.Contains(w.title, string(delimiter)) && !strings.Contains(w.title, string(delimiter)+" ")
}

// cutsQuotes reports whether most of the first rows have an unquoted cell with half of a pair of quotes.
func cutsQuotes(cells *scan.Cells) bool {
	rows, cut := min(cells.Rows, 100), 0
	for row := range rows {
		first, width := cells.Row(row)
		for cell := first; cell < first+width; cell++ {
			if !cells.Quoted(cell) && bytes.Count(cells.Raw(cell), []byte{'"'})%2 == 1 {
				cut++
				break
			}
		}
	}
	return 2*cut >= rows
}

// rowWidths sums up the number of cells that one delimiter gives to the first rows.
type rowWidths struct {
	usual       int // the commonest width
	usualRows   int // rows of that width
	dividedRows int // rows of more than one cell
	rows        int // all of them, but for titles

	cutsQuotes bool
	title      string // the first row, if it is one cell
}

func (d *dialectFinder) widths(text []byte, whole bool, delimiter byte) (w rowWidths) {
	d.scanner.Reset(d.syntax(delimiter))
	counts := map[int]int{}
	titles := 0
	for cells, rows := range sampleChunks(&d.scanner, text[pastComments(text):], whole, format.SampleRows) {
		if w.rows == 0 {
			w.cutsQuotes = cutsQuotes(cells)
			if _, width := cells.Row(0); width == 1 {
				w.title = cells.Value(0)
			}
		}
		for row, step := 0, 1; row < rows; row += step {
			if cells.Width > 0 {
				step = rows
			}
			_, width := cells.Row(row)
			if width == 1 && titles == w.rows {
				titles += step
			}
			counts[width] += step
			w.rows += step
			if counts[width] > w.usualRows || counts[width] == w.usualRows && w.usual == 1 {
				w.usual, w.usualRows = width, counts[width]
			}
		}
		if 2*w.usualRows > format.SampleRows {
			break // The other rows cannot outvote these.
		}
	}
	w.dividedRows = w.rows - counts[1]
	if titles <= w.rows/2 && w.rows-titles > 1 {
		w.rows -= titles
	}
	return w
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

func isComment(line []byte) bool {
	return len(line) > 0 && (line[0] == '#' || line[0] == '%') && (len(line) == 1 || bytes.IndexByte([]byte(" \r\n"), line[1]) >= 0)
}

// pastComments returns the length of the comments and blank lines at the top of some text.
func pastComments(text []byte) (length int) {
	for line := range bytes.Lines(text) {
		if !isComment(line) && len(bytes.TrimSpace(line)) > 0 {
			break
		}
		length += len(line)
	}
	return length
}
