package delimited

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/format"
)

// A candidate is what one syntax makes of a file's first rows.
type candidate struct {
	syntax      scan.Syntax
	width       int // the commonest number of cells
	fitting     int // rows of that width
	divided     int // rows of more than one cell
	rows        int
	titles      int // rows of one cell, above all others
	strays      int
	filledWidth int // the number of columns up to the last that is ever filled
	cutsQuotes  bool
	// first holds the cells of the first few rows. Quoted ones are empty, since they may hold anything.
	first [][]string
}

// fits reports whether most rows, titles aside, have the same width above one.
func (c *candidate) fits() bool {
	rows := c.rows
	if c.titles <= rows/2 && rows-c.titles > 1 {
		rows -= c.titles
	}
	return c.width > 1 && 2*c.fitting > rows
}

// isTableOfNumbers reports whether the rows below the first are numbers, and are neither
// single numbers with grouped digits nor codes such as telephone numbers, which keep to one length.
func (c *candidate) isTableOfNumbers() bool {
	if !c.fits() || c.faults() > 0 || len(c.first) < 2 {
		return false
	}
	length := len(strings.Join(c.first[1], " "))
	var several, varied, fractions bool
	for _, row := range c.first[1:] {
		if slices.ContainsFunc(row, func(cell string) bool { return cell == "" || cell[0] == '+' || isText(cell) }) {
			return false
		}
		line := strings.Join(row, " ")
		several = several || isText(line)
		varied = varied || len(line) != length
		fractions = fractions || strings.Contains(line, ".")
	}
	return several && (fractions || varied && c.width > 2)
}

func (c *candidate) faults() int { return c.strays + c.rows - c.fitting }

// A dialectFinder decides how the first rows of a file divide into cells.
type dialectFinder struct {
	options   *format.Options
	file      string
	extension string
	text      []byte // from below the comments at the top
	whole     bool
	scanner   scan.Scanner
	// ragged is a delimiter that most rows hold, but in differing numbers.
	ragged byte
}

// find applies the rules under "The delimiter" in docs/input.md.
func (d *dialectFinder) find() (*candidate, error) {
	if d.options.Delimiter != "" {
		given, _ := ParseDelimiter(d.options.Delimiter) // Open has checked it.
		return d.try(given), nil
	}
	var best *candidate
	for _, delimiter := range []byte{'\t', ';', '|', ',', scan.Spaces} {
		if !d.couldSplit(delimiter, best) {
			continue
		}
		var err error
		switch c := d.try(delimiter); {
		case !c.fits():
			if d.ragged == 0 && delimiter != scan.Spaces && 2*c.divided > c.rows {
				d.ragged = delimiter
			}
		case best == nil:
			best = c
		default:
			best, err = d.choose(best, c)
		}
		if err != nil {
			return nil, err
		}
	}
	if (best == nil || best.syntax.Delimiter == scan.Spaces) && d.couldSplit(alignedSpaces, nil) {
		var err error
		if best, err = d.chooseSpaces(best, d.try(alignedSpaces)); err != nil {
			return nil, err
		}
	}
	if best == nil && d.ragged == 0 && d.namedDelimited() && bytes.IndexByte(d.text, ' ') >= 0 {
		if spaces := d.try(scan.Spaces); spaces.isTableOfNumbers() {
			best = spaces
		}
	}
	if best == nil {
		return d.try(0), nil
	}
	d.ragged = 0
	return best, nil
}

func (d *dialectFinder) namedDelimited() bool { return d.extension == "csv" || d.extension == "tsv" }

func (d *dialectFinder) couldSplit(delimiter byte, best *candidate) bool {
	switch {
	case delimiter == alignedSpaces:
		return !d.namedDelimited() && bytes.Contains(d.text, []byte("  "))
	case delimiter == scan.Spaces && best != nil:
		return best.syntax.Delimiter != '\t' && bytes.IndexByte(d.text, ' ') >= 0
	case delimiter == scan.Spaces:
		return !d.namedDelimited() && bytes.ContainsAny(d.text, " \t")
	case delimiter == ',' && d.options.Decimal == "," && bytes.IndexByte(d.text, '"') < 0:
		line, _, _ := bytes.Cut(d.text, []byte{'\n'})
		return hasCommaBeforeLetter(line)
	}
	return bytes.IndexByte(d.text, delimiter) >= 0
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

// choose decides between two delimiters that both fit, given in the order in which they were tried.
func (d *dialectFinder) choose(a, b *candidate) (*candidate, error) {
	first, second := a.syntax.Delimiter, b.syntax.Delimiter
	decimals := second == ',' && a.holdsOnly(',', betweenDigits)
	switch {
	case second == scan.Spaces:
		return d.chooseOverSpaces(a, b)
	case b.cutsQuotes:
		return a, nil
	case a.cutsQuotes:
		return b, nil
	case b.fitting == b.rows && a.titles > 0 && !strings.Contains(a.first[0][0], string(second)+" "):
		return b, nil // The other would make a title of the header.
	case first == '\t', a.faults() < b.faults(), decimals && (first == ';' || d.extension != "csv"):
		return a, nil
	}
	aIsProse, bIsProse := b.holdsOnly(first, beforeSpace), a.holdsOnly(second, beforeSpace)
	switch {
	case bIsProse && !aIsProse:
		return a, nil
	case aIsProse && !bIsProse, b.faults() < a.faults() && a.titles == 0, first == '|' && d.extension == "csv" && !decimals:
		return b, nil
	}
	return nil, d.errEither(a, b)
}

// chooseOverSpaces prefers any other delimiter to spaces, which most text holds, unless it is plainly in the values.
func (d *dialectFinder) chooseOverSpaces(other, spaces *candidate) (*candidate, error) {
	if spaces.fitting < spaces.rows || spaces.cutsQuotes {
		return other, nil
	}
	decimals := other.syntax.Delimiter == ',' && spaces.holdsOnly(',', betweenDigits)
	fitsMore := other.fitting < other.rows
	numbers := !slices.ContainsFunc(spaces.first[min(other.titles, len(spaces.first)):], func(row []string) bool { return slices.ContainsFunc(row, isText) })
	switch {
	case decimals && numbers, other.cutsQuotes && !d.namedDelimited():
		return spaces, nil
	case d.namedDelimited():
		return other, nil
	case decimals && fitsMore, other.titles == 1 && !slices.ContainsFunc(spaces.first[0], func(cell string) bool { return !isUsualName(cell) }):
		return spaces, nil
	case decimals, other.titles == 1 && !spaces.holdsOnly(other.syntax.Delimiter, beforeSpace):
		return nil, d.errEither(other, spaces)
	}
	return other, nil
}

// chooseSpaces decides whether single spaces divide cells, in text that also has wider gaps. Words may be nil.
func (d *dialectFinder) chooseSpaces(words, aligned *candidate) (*candidate, error) {
	if !aligned.fits() || aligned.fitting < aligned.rows-aligned.titles || words != nil && words.width == aligned.width && words.fitting == aligned.fitting {
		return words, nil
	}
	phrases := 0
	cells := slices.Concat(aligned.first[min(aligned.titles, len(aligned.first)):]...)
	for _, cell := range cells {
		if parts := strings.Fields(cell); len(parts) > 1 && !slices.ContainsFunc(parts, isText) {
			return words, nil
		} else if len(parts) > 1 {
			phrases++
		}
	}
	switch {
	case words == nil, words.fitting < aligned.fitting, phrases == len(cells):
		return aligned, nil
	case words.fitting > aligned.fitting:
		return words, nil
	}
	return nil, d.errEither(words, aligned)
}

func (d *dialectFinder) errEither(a, b *candidate) error {
	return fmt.Errorf("%s could be %s, in %d columns, or %s, in %d; give --delimiter %s or --delimiter %s", d.file,
		describeSyntax(a.syntax), a.width, describeSyntax(b.syntax), b.width, delimiterNames[delimiterOf(a.syntax)], delimiterNames[delimiterOf(b.syntax)])
}

// holdsOnly reports whether another delimiter stands only in certain places, within the first rows' unquoted cells.
func (c *candidate) holdsOnly(delimiter byte, place func(before, after string) bool) bool {
	for _, row := range c.first {
		for _, cell := range row {
			for i := range len(cell) {
				if cell[i] == delimiter && !place(cell[:i], cell[i+1:]) {
					return false
				}
			}
		}
	}
	return true
}

const digits = "0123456789"

// betweenDigits is where a decimal comma stands: in 1,5 but not in u1,5.
func betweenDigits(before, after string) bool {
	start := strings.TrimRight(before, digits)
	previous, _ := utf8.DecodeLastRuneInString(start)
	return start != before && !unicode.IsLetter(previous) && strings.TrimLeft(after, digits) != after
}

// beforeSpace is where punctuation stands.
func beforeSpace(_, after string) bool { return after == "" || after[0] == ' ' }

// try reads the first rows with a delimiter, and with backslash escapes if they leave fewer faults.
func (d *dialectFinder) try(delimiter byte) *candidate {
	const votingRows, votingBytes = 1000, 1 << 20
	syntax := d.syntax(delimiter)
	if d.options.Quotes != "" || !bytes.Contains(d.text, []byte(`\"`)) {
		return d.measure(syntax, votingRows, votingBytes)
	}
	doubled := d.measure(syntax, format.SampleRows, format.SampleBytes)
	syntax.Backslash = true
	if escaped := d.measure(syntax, format.SampleRows, format.SampleBytes); escaped.faults() < doubled.faults() {
		return escaped
	}
	return doubled
}

func (d *dialectFinder) measure(syntax scan.Syntax, mostRows, mostBytes int) *candidate {
	const keptRows, keptCells = 100, 10_000
	c := &candidate{syntax: syntax}
	syntax.Remarks = remarksOf(syntax, false)
	d.scanner.Reset(syntax)
	counts := map[int]int{}
	kept, cut := 0, 0
	for cells, rows := range sampleChunks(&d.scanner, d.text, d.whole, mostRows) {
		c.strays += len(cells.Strays)
		for row := range rows {
			first, width := cells.Row(row)
			if width == 1 && c.titles == c.rows {
				c.titles++
			}
			counts[width]++
			c.rows++
			if counts[width] > c.fitting || counts[width] == c.fitting && (c.width == 1 || c.rows-c.titles > 2) {
				c.width, c.fitting = width, counts[width]
			}
			for last := width; last > c.filledWidth; last-- {
				if len(cells.Raw(first+last-1)) > 0 {
					c.filledWidth = last
				}
			}
			if c.rows <= keptRows && (kept < keptCells || c.rows <= 2) {
				values, cutsQuotes := unquotedCells(cells, first, min(width, keptCells))
				c.first = append(c.first, values)
				kept += width
				if cutsQuotes {
					cut++
				}
			}
		}
		mostBytes -= len(cells.Text)
		if mostBytes < 0 && c.rows > maxTitles {
			break
		}
	}
	c.divided = c.rows - counts[1]
	c.cutsQuotes = cut > 0 && 2*cut >= len(c.first)
	return c
}

// unquotedCells also reports whether one of them has half of a pair of quotes, or goes on after its closing quote.
func unquotedCells(cells *scan.Cells, first, width int) (values []string, cutsQuotes bool) {
	values = make([]string, width)
	for i := range values {
		if !cells.Quoted(first + i) {
			values[i] = string(cells.Raw(first + i))
			_, stray := slices.BinarySearch(cells.Strays, first+i)
			cutsQuotes = cutsQuotes || stray || strings.Count(values[i], `"`)%2 == 1
		}
	}
	return values, cutsQuotes
}
