package delimited

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
)

// usualNames are listed in docs/input.md.
var usualNames = strings.Fields(`
	source src from target dst dest destination to node vertex edge parent child start end weight
	follower followee user customer author actor item product movie film artist track resource page url link component
	tag keyword genre topic word term label class category type group cluster
	text sentence document doc body content message review comment question answer description title
	subject predicate object relation head tail entity attribute condition extent intent modus
	id name key value score rating count date time timestamp year country city`)

// stemOf reduces a name such as User_ID, FromNodeId or node2 to what usualNames would list.
func stemOf(name string) (stem string, numbered bool) {
	stem = strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-. #", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	numbered = strings.HasSuffix(stem, "1") || strings.HasSuffix(stem, "2")
	if numbered {
		stem = stem[:len(stem)-1]
	}
	for _, suffix := range [...]string{"id", "name", "node", "s"} {
		if short := strings.TrimSuffix(stem, suffix); short != "" && !slices.Contains(usualNames, stem) {
			stem = short
		}
	}
	return stem, numbered
}

// isUsualName takes node1 for a name, but not above values such as node7.
func isUsualName(name string, below []string) bool {
	stem, numbered := stemOf(name)
	return slices.Contains(usualNames, stem) && (!numbered || len(below) > 0 && !slices.ContainsFunc(below, func(cell string) bool {
		return strings.HasPrefix(strings.ToLower(cell), stem)
	}))
}

// A firstRow is a row that may be a header, with what lies below each of its cells.
type firstRow struct {
	cells []string
	below []format.InputColumn
	stats []format.ColumnStats
}

// A headerGuess says whether a first row is a header, and why that is in doubt if it is.
type headerGuess struct {
	header bool
	doubt  string
	// ifIDs holds the numeric columns that make it a header, if the doubt arises only when they are read as ids.
	ifIDs []int
}

// isText reports whether a cell is neither missing nor a number, with either decimal mark.
func isText(cell string) bool {
	_, point := number.Style{}.Parse(view.Bytes(cell))
	_, comma := number.Style{Comma: true}.Parse(view.Bytes(cell))
	return point == number.Invalid && comma == number.Invalid
}

func isNotText(cell string) bool { return !isText(cell) }

// guessHeader applies the rules under "The header" in docs/input.md.
func (f firstRow) guessHeader(options *format.Options) headerGuess {
	if options.Header != format.DetectHeader {
		return headerGuess{header: options.Header == format.WithHeader}
	}
	if f.isNamed(options.Named) || f.allUsual() || f.cells[0] == "" && countsUp(f.cells[1:], 0, 0) && f.stats[0].Missing == 0 {
		return headerGuess{header: true}
	}
	if guess := f.guessFromNumbers(); guess.header {
		return guess
	}
	switch fractions := slices.ContainsFunc(f.stats, func(t format.ColumnStats) bool { return t.Fractions > 0 }); {
	case !slices.ContainsFunc(f.below, func(c format.InputColumn) bool { return len(c.Sample) > 0 }):
	case countsUp(f.cells, 1800, 2200):
		return headerGuess{doubt: "it could be a header of years"}
	case countsUp(f.cells, 0, 0) && (fractions || len(f.cells) > 2), countsUp(f.cells, 1, 1) && fractions && len(f.cells) > 2:
		return headerGuess{doubt: "it could be a header of column numbers"}
	case !slices.ContainsFunc(f.cells, func(cell string) bool { return cell != "" && !isText(cell) }) && !f.recurs():
		return headerGuess{doubt: "none of its cells recurs"}
	case 2*f.usualOnlyHere() > len(f.cells):
		return headerGuess{doubt: "most of its cells are usual column names"}
	}
	return headerGuess{}
}

// isNamed reports whether one of the column lists in Options.Named names a cell of the row.
func (f firstRow) isNamed(specs []string) bool {
	for _, spec := range specs {
		for _, item := range append(strings.Split(spec, ","), spec) {
			from, to, _ := strings.Cut(item, "-")
			if strings.Trim(item, "0123456789-, ") != "" && (f.has(item) || f.has(from) && f.has(to)) {
				return true
			}
		}
	}
	return false
}

func (f firstRow) has(name string) bool {
	name = strings.TrimSpace(name)
	return name != "" && slices.ContainsFunc(f.cells, func(cell string) bool { return strings.EqualFold(cell, name) })
}

// allUsual reports whether every cell is a usual name, apart from an empty first one.
func (f firstRow) allUsual() bool {
	for i, cell := range f.cells {
		if !isUsualName(cell, f.below[i].Sample) && (i > 0 || cell != "") {
			return false
		}
	}
	return true
}

// usualOnlyHere counts the cells that are usual names and do not recur in their columns.
func (f firstRow) usualOnlyHere() (n int) {
	for i, cell := range f.cells {
		if below := f.below[i].Sample; isText(cell) && isUsualName(cell, below) && !slices.Contains(below, cell) {
			n++
		}
	}
	return n
}

// guessFromNumbers looks for text above numeric columns.
func (f firstRow) guessFromNumbers() (guess headerGuess) {
	unusual, measured := true, false
	var numeric []int
	for i, cell := range f.cells {
		t := &f.stats[i]
		if !t.Quantitative() {
			continue
		}
		if isText(cell) && !column.IsQuantity(cell) && !column.IsPlaceholder(cell) {
			guess.header = true
			numeric = append(numeric, i)
			unusual = unusual && t.Numeric() && t.Fractions == 0 && !isUsualName(cell, f.below[i].Sample)
		} else if t.Fractions > 0 && strings.ContainsAny(cell, ".,") {
			measured = true
		}
	}
	if measured {
		guess.doubt = "it holds numbers too"
	} else if unusual {
		guess.doubt = "it could hold ids"
		guess.ifIDs = numeric
	}
	return guess
}

// countsUp reports whether cells are two or more consecutive numbers, from a start within bounds.
func countsUp(cells []string, least, most int) bool {
	if len(cells) < 2 {
		return false
	}
	start, err := strconv.Atoi(cells[0])
	if err != nil || start < least || start > most {
		return false
	}
	for i, cell := range cells {
		if cell != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}

// recurs reports whether some cell of the row appears again below it.
func (f firstRow) recurs() bool {
	cells := map[string]bool{}
	for _, cell := range f.cells {
		cells[cell] = cell != ""
	}
	return slices.ContainsFunc(f.below, func(c format.InputColumn) bool {
		return slices.ContainsFunc(c.Sample, func(cell string) bool { return cells[cell] })
	})
}

func (guess headerGuess) warning(file, row string) string {
	taken := "data"
	flag := "--header if it names the columns, or --no-header"
	if guess.header {
		taken = "a header"
		flag = "--no-header if it is data, or --header"
	}
	return fmt.Sprintf("%s: the first row, %s, was read as %s, but %s; give %s to be sure", file, message.Excerpt(row), taken, guess.doubt, flag)
}
