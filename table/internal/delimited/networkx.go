package delimited

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/split"
)

// networkx writes an edge as its two nodes and a Python dictionary: 1 2 {'weight': 4, 'kind': 'r'}.
// The dictionary's keys become columns.

var edgeListSyntax = scan.Syntax{Remarks: scan.AllRemarks}

var edgeLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^{"]+([ \t,;|])\{(?:'[^']*': .*)?\}\s*$`) })

// edgeListDelimiter returns the delimiter of text whose first lines are such edges, or 0.
// Between spaces most of them are enough, and the others are bad rows. Elsewhere one of those may be a table's header.
func edgeListDelimiter(text []byte) (delimiter byte) {
	const enough = 20
	edges, others := 0, 0
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 || scan.IsRemark(line) {
			continue
		}
		var match [][]byte
		if bytes.HasSuffix(line, []byte{'}'}) {
			match = edgeLine().FindSubmatch(line)
		}
		if match == nil || edges == 0 && hasMoreColumns(line, match[1][0]) {
			others++
		} else {
			delimiter = match[1][0]
			edges++
		}
		if edges+others == enough {
			break
		}
	}
	if others > 0 && (delimiter != ' ' || others >= edges || bytes.IndexByte(text, '\t') >= 0) {
		return 0
	}
	return delimiter
}

var cutEdgeLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:"?\d+"?[,;\t])?"?[^\s,;"{]+ [^\s,;"{]+ \{(?:'[^']*': |\})`)
})

// isCutEdgeList reports whether most of the first lines start as edges do. In text that is not an edge
// list, they were once cut at the commas of their attributes, and saved again as a table.
func isCutEdgeList(text []byte) bool {
	const enough = 20
	edges, lines := 0, 0
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, []byte(" {")) && cutEdgeLine().Match(line) {
			edges++
		}
		lines++
		if lines == enough {
			break
		}
	}
	return 2*edges > lines
}

var errCutEdgeList = errors.New("it looks like a networkx edge list that was saved again as a table, with both nodes in one cell; " +
	"give the file as networkx wrote it, or --delimiter to read the cells as they are")

// hasMoreColumns tells a table whose last column holds dictionaries. Spaces may also be in the names of nodes, which is an error.
func hasMoreColumns(line []byte, delimiter byte) bool {
	return delimiter != ' ' && readEdge(line, delimiter, func(_, _ []byte) {}) != nil
}

var errNotAnEdge = errors.New("the row is not two nodes and their {attributes}, as networkx writes an edge (names with spaces need another delimiter)")

// readEdge gives set the source, the target, and then each attribute. The key of a node is empty.
func readEdge(line []byte, delimiter byte, set func(key, value []byte)) error {
	if !utf8.Valid(line) {
		return format.ErrNotUTF8
	}
	nodes, attributes, found := bytes.Cut(bytes.TrimSpace(line), []byte{delimiter, '{'})
	source, target, two := bytes.Cut(nodes, []byte{delimiter})
	if bytes.HasPrefix(nodes, []byte{'('}) { // A tuple, as the nodes of a grid are.
		if n := literalLength(nodes, delimiter); n < len(nodes) {
			source, target = nodes[:n], nodes[n+1:]
		}
	}
	attributes, closed := bytes.CutSuffix(attributes, []byte{'}'})
	if !found || !two || !closed || bytes.IndexByte(target, delimiter) >= 0 && (target[0] != '(' || literalLength(target, delimiter) < len(target)) {
		return errNotAnEdge
	}
	set(nil, source)
	set(nil, target)
	for len(attributes) > 0 {
		colon := literalLength(attributes, ':')
		if colon == len(attributes) {
			return errNotAnEdge
		}
		key, rest := literalValue(attributes[:colon]), attributes[colon+1:]
		comma := literalLength(rest, ',')
		if len(key) > 0 {
			set(key, literalValue(rest[:comma]))
		}
		attributes = rest[min(comma+1, len(rest)):]
	}
	return nil
}

// literalLength returns the length of a Python literal: up to the first end that is outside quotes and brackets.
func literalLength(text []byte, end byte) int {
	depth := 0
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case c == end && depth == 0:
			return i
		}
	}
	return len(text)
}

// literalValue takes the quotes off a string and NumPy's wrapper off a scalar, as in np.float64(0.5). None is empty.
func literalValue(text []byte) []byte {
	text = bytes.TrimSpace(text)
	if _, inner, found := bytes.Cut(text, []byte{'('}); found && bytes.HasPrefix(text, []byte("np.")) {
		text = bytes.TrimSuffix(inner, []byte{')'})
	}
	if string(text) == "None" {
		return nil
	}
	if len(text) < 2 || text[0] != '\'' && text[0] != '"' {
		return text
	}
	inner := text[1 : len(text)-1]
	if bytes.IndexByte(inner, '\\') < 0 {
		return inner
	}
	var value []byte
	for rest := string(inner); rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, text[0])
		if err != nil {
			return inner
		}
		value, rest = utf8.AppendRune(value, r), tail
	}
	return value
}

// edgeCells gives set each cell of an edge with its column, or with -1 and its key if it has none.
func edgeCells(line []byte, delimiter byte, names []string, set func(column int, key, value []byte)) error {
	nodes := 0
	return readEdge(line, delimiter, func(key, value []byte) {
		column := nodes
		if key == nil {
			nodes++
		} else if i := slices.Index(names[2:], string(key)); i >= 0 {
			column = 2 + i
		} else {
			column = -1
		}
		set(column, key, value)
	})
}

func openEdgeList(ctx context.Context, in *format.Input, delimiter byte) (format.Reader, error) {
	const mostKeys = 1000
	in.Layout = "a networkx edge list"
	in.Columns = []format.InputColumn{{Name: "source"}, {Name: "target"}}
	names := in.ColumnNames()
	err := format.SampleLines(ctx, in, edgeListSyntax, in.AfterSkippedLines, func(_ int, line []byte) {
		_ = edgeCells(line, delimiter, names, func(column int, key, value []byte) { // Reading reports faults.
			if column < 0 && len(names) < mostKeys {
				column = len(names)
				names = append(names, string(key))
				in.Columns = append(in.Columns, format.InputColumn{Name: string(key)})
			}
			if column >= 0 {
				in.Columns[column].Sample = append(in.Columns[column].Sample, string(value))
			}
		})
	})
	format.InferFromSamples(in.Columns)
	return func(ctx context.Context, r format.Reading) (format.Rows, error) {
		return edgeParser.Read(ctx, in, r, edgeListSyntax, delimiter)
	}, err
}

var edgeParser = format.DefineLineParser("parse.networkx", func(t *mr.Task, delimiter *byte, chunk split.Chunk, scanner *scan.Scanner, b *format.Builder) {
	pool := mr.Scratch[format.StringPool](t)
	row := 0
	b.Clear()
	set := func(column int, _, value []byte) {
		if column >= 0 && b.Wants(column) {
			b.Set(row, column, pool.Keep(value))
		}
	}
	for _, line := range scanner.Rows(chunk.Bytes) {
		if err := edgeCells(line, *delimiter, b.Names, set); err != nil {
			b.Reject(row, format.WholeRow, func() error { return err })
		}
		row++
	}
})
