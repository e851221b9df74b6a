package arff

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

var parser = format.DefineLineParser("parse.arff", func(t *mr.Task, files *headers, chunk split.Chunk, scanner *scan.Scanner, b *format.Builder) {
	cells := mr.Scratch[rowScanner](t)
	pool := mr.Scratch[format.StringPool](t)
	row := 0
	b.Clear()
	set := func(attribute *declaration, cell []byte) {
		if b.Wants(attribute.Column) {
			b.Set(row, attribute.Column, pool.Keep(cell))
		}
	}
	for _, line := range scanner.Rows(chunk.Bytes) {
		if err := cells.read(line, (*files)[chunk.File], set); err != nil {
			b.Reject(row, format.WholeRow, func() error { return err })
		}
		if cells.weighted {
			format.WeightedRows.Add(t, b.ID, 1)
		}
		row++
	}
})

// A rowScanner reads the values of a line.
type rowScanner struct {
	rest     []byte
	unquoted []byte
	given    []bool
	// weighted is set if the last row had a weight other than 1.
	weighted bool
}

// The bytes that end a value which has no quotes.
var (
	cellEnds         = [256]bool{',': true}
	memberEnds       = [256]bool{',': true, '}': true}
	spacedMemberEnds = [256]bool{' ': true, '\t': true, '}': true}
	nameEnds         = [256]bool{' ': true, '\t': true, '{': true}
	wordEnds         = [256]bool{' ': true, '\t': true, ',': true}
	tabEnds          = [256]bool{'\t': true}
)

var errOpenQuote = errors.New("a quote is not closed")

// read gives set each cell that has a column in the table. The cell lasts until set returns.
func (r *rowScanner) read(line []byte, attributes []declaration, set func(*declaration, []byte)) error {
	if !utf8.Valid(line) {
		return format.ErrNotUTF8
	}
	give := func(i int, cell []byte) {
		if attributes[i].Column >= 0 {
			set(&attributes[i], cell)
		}
	}
	r.rest = bytes.TrimSpace(line)
	r.weighted = false
	if r.take('{') {
		return r.readSparse(attributes, give)
	}
	// Weka also takes tabs or spaces between values.
	ends := &cellEnds
	if values, _, _ := bytes.Cut(r.rest, []byte(" %")); len(attributes) > 1 && bytes.IndexByte(values, ',') < 0 && (len(values) == len(r.rest) || !bytes.ContainsAny(values, `'"`)) {
		ends = &wordEnds
		if bytes.Count(r.rest, []byte{'\t'}) == len(attributes)-1 {
			ends = &tabEnds
		}
	}
	n := 0
	for more := true; more; n++ {
		if n == len(attributes) && r.take('{') {
			return r.readWeight()
		}
		cell, err := r.valueOf(&attributes[min(n, len(attributes)-1)], ends, n >= len(attributes)-1)
		if err != nil && n < len(attributes) || errors.Is(err, errOpenQuote) {
			return err
		}
		if n < len(attributes) {
			give(n, cell)
		}
		comma := r.take(',')
		more = !r.atEnd() || comma && n+1 < len(attributes)
	}
	if n != len(attributes) {
		return fmt.Errorf("the row has %s, but the header has %s", message.Counted(int64(n), "value"), message.Counted(int64(len(attributes)), "attribute"))
	}
	return nil
}

// readSparse reads a row such as {0 1.5, 3 red}, after its opening brace.
func (r *rowScanner) readSparse(attributes []declaration, give func(int, []byte)) error {
	r.given = codec.Resized(r.given, len(attributes))
	clear(r.given)
	for !r.take('}') {
		if r.atEnd() {
			return errors.New("the sparse row does not end with a brace")
		}
		var word []byte
		word, r.rest = format.CutWord(r.rest)
		i, err := strconv.Atoi(string(word))
		if err != nil || i < 0 || i >= len(attributes) || r.given[i] {
			return fmt.Errorf("%s is not a new index from 0 to %d", message.Excerpt(string(word)), len(attributes)-1)
		}
		cell, err := r.valueOf(&attributes[i], &memberEnds, false)
		if err != nil {
			return err
		}
		give(i, cell)
		r.given[i] = true
		r.take(',')
	}
	r.take(',')
	if r.take('{') {
		if err := r.readWeight(); err != nil {
			return err
		}
	} else if !r.atEnd() {
		return fmt.Errorf("%s follows the end of the sparse row", message.Excerpt(string(r.rest)))
	}
	for i, given := range r.given {
		if !given {
			give(i, view.Bytes(attributes[i].Omitted))
		}
	}
	return nil
}

// readWeight reads the end of a row such as 1,a,{5}, after the opening brace.
func (r *rowScanner) readWeight() error {
	weight, rest, closed := bytes.Cut(r.rest, []byte{'}'})
	x, err := strconv.ParseFloat(string(bytes.TrimSpace(weight)), 64)
	r.rest = rest
	if !closed || err != nil || !r.atEnd() {
		return errors.New("the row ends in braces that do not hold a weight")
	}
	r.weighted = x != 1
	return nil
}

// valueOf reads an attribute's value. A comment or a weight may follow the last of a row with nothing between them.
func (r *rowScanner) valueOf(a *declaration, ends *[256]bool, last bool) ([]byte, error) {
	r.skipSpace()
	start := r.rest
	cell, err := r.value(ends)
	if err != nil {
		return nil, err
	}
	if end := bytes.IndexAny(cell, "%{"); last && end > 0 && start[0] != '"' && start[0] != '\'' && !a.declares(cell) {
		// In a string such as 5%, the sign starts no comment.
		if a.Numeric || a.Values != nil || cell[end] == '{' || end+1 < len(cell) {
			r.rest = start[:end]
			cell, err = r.value(ends)
			r.rest = start[end:]
		}
	}
	if a.Values != nil && len(cell) > 0 && !a.declares(cell) {
		return nil, fmt.Errorf("%s is not among the values that attribute %s declares", message.Excerpt(string(cell)), message.Excerpt(a.Name))
	}
	return cell, err
}

func (r *rowScanner) skipSpace() {
	for len(r.rest) > 0 && r.rest[0] <= ' ' {
		r.rest = r.rest[1:]
	}
}

// take passes over c if it comes next.
func (r *rowScanner) take(c byte) bool {
	r.skipSpace()
	if len(r.rest) == 0 || r.rest[0] != c {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

func (r *rowScanner) atEnd() bool {
	r.skipSpace()
	return len(r.rest) == 0 || r.rest[0] == '%'
}

// value reads a value in either kind of quotes, or up to one of ends or a comment. A bare ? is empty.
func (r *rowScanner) value(ends *[256]bool) ([]byte, error) {
	r.skipSpace()
	if len(r.rest) > 0 && (r.rest[0] == '\'' || r.rest[0] == '"') {
		return r.quoted()
	}
	n := 0
	for n < len(r.rest) && !ends[r.rest[n]] && (r.rest[n] != '%' || n > 0 && r.rest[n-1] > ' ') {
		n++
	}
	cell := bytes.TrimSpace(r.rest[:n])
	r.rest = r.rest[n:]
	if string(cell) == "?" {
		return nil, nil
	}
	return cell, nil
}

func (r *rowScanner) quoted() ([]byte, error) {
	r.unquoted = r.unquoted[:0]
	for i := 1; i < len(r.rest); i++ {
		c := r.rest[i]
		if c == r.rest[0] {
			r.rest = r.rest[i+1:]
			return r.unquoted, nil
		}
		if c == '\\' && i+1 < len(r.rest) {
			i++
			c = r.rest[i]
			if strings.IndexByte("nrt", c) >= 0 {
				c = "\n\r\t"[strings.IndexByte("nrt", c)]
			}
		}
		r.unquoted = append(r.unquoted, c)
	}
	return nil, errOpenQuote
}
