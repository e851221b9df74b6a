package delimited

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
)

// A lastRow says what a file's last row is.
type lastRow uint8

const (
	unseenLastRow lastRow = iota // It lies past the sample, so the task that reads it decides.
	dataLastRow
	totalLastRow
)

// totalWords are what spreadsheets and pivot tables call a total.
var totalWords = strings.Fields(`total totals sum all overall totaal totale totalt summe gesamt gesamtergebnis insgesamt suma somme итого всего 合计 合計 总计 総計`)

func saysTotal(cell string) bool {
	words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) })
	return len(words) <= 3 && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(totalWords, word) })
}

// amounts reads a number in each of bothStyles. It may have a currency sign or a percent sign, or be negative in parentheses.
func amounts(cell []byte) (values [2]float64, valid [2]bool) {
	x, y, point, comma := number.ParseBoth(cell)
	if point == number.Invalid && comma == number.Invalid {
		x, y, point, comma = number.ParseBoth(bytes.Map(func(r rune) rune {
			if r == '(' {
				return '-'
			} else if unicode.Is(unicode.Sc, r) || r == '%' || r == ')' {
				return -1
			}
			return r
		}, cell))
	}
	return [2]float64{x, y}, [2]bool{point == number.Valid, comma == number.Valid}
}

var bothStyles = [2]number.Style{{}, {Comma: true}}

// A totalCandidate is a last row, by the kinds of its cells.
type totalCandidate struct {
	cells   []string
	amounts []int // the columns that hold a number other than 0
	labels  int   // cells of text that do not say "total"
	said    bool  // some cell does
}

func newTotalCandidate(cells []string) totalCandidate {
	t := totalCandidate{cells: cells}
	for i, cell := range cells {
		switch values, valid := amounts(view.Bytes(cell)); {
		case valid[0] && values[0] != 0, valid[1] && values[1] != 0:
			t.amounts = append(t.amounts, i)
		case valid[0], valid[1], number.IsMissing(cell), cell == "-":
		case saysTotal(cell):
			t.said = true
		default:
			t.labels++
		}
	}
	return t
}

// isLabelled reports whether the row's only text says "total", or it has none and starts with an empty cell.
func (t totalCandidate) isLabelled() bool { return t.labels == 0 && (t.said || t.cells[0] == "") }

// A columnSum adds up the cells above one cell of the last row, in both styles of number.
type columnSum struct {
	sums, first [2]float64
	terms       int
	negative    bool
}

func (s *columnSum) add(cell []byte, isFirst bool) {
	values, valid := amounts(cell)
	for i, x := range values {
		if valid[i] {
			s.sums[i] += x
			s.negative = s.negative || x < 0
			if isFirst {
				s.first[i] = x
			}
			if x != 0 && (i == 0 || bytes.IndexByte(cell, ',') >= 0 && s.sums[0] == 0) {
				s.terms++
			}
		}
	}
}

// matches reports whether a cell is the sum, with or without the first row, which may be a header of numbers.
// Fractions may have been rounded after they were added.
func (s *columnSum) matches(cell string) bool {
	values, valid := amounts(view.Bytes(cell))
	for i, want := range values {
		tolerance := 1e-12 * math.Abs(want)
		if _, fraction, found := strings.Cut(cell, string(bothStyles[i].Mark())); found {
			places := len(fraction) - len(strings.TrimLeft(fraction, digits))
			tolerance += min(math.Sqrt(float64(s.terms))*math.Pow10(-places), 0.005*math.Abs(want))
		}
		if valid[i] && (math.Abs(s.sums[i]-want) <= tolerance || math.Abs(s.sums[i]-s.first[i]-want) <= tolerance) {
			return true
		}
	}
	return false
}

// hasPassed reports whether a sum of positive numbers is already far above a cell.
func (s *columnSum) hasPassed(cell string) bool {
	values, valid := amounts(view.Bytes(cell))
	for i, want := range values {
		if valid[i] && s.sums[i]-s.first[i] <= 2*want {
			return false
		}
	}
	return !s.negative
}

// judge applies the rule under "Below the table" in docs/input.md to the text of the rows above.
func (t totalCandidate) judge(scanner *scan.Scanner, above []byte) (total, doubtful bool) {
	if len(t.amounts) == 0 {
		return false, false
	}
	labelled := t.isLabelled()
	sums := make([]columnSum, len(t.amounts))
	// Unless the row is labelled, all its numbers must be sums, so the first is tried alone.
	if !labelled && (!t.addUp(scanner, above, sums[:1]) || !sums[0].matches(t.cells[t.amounts[0]])) {
		return false, false
	}
	clear(sums)
	t.addUp(scanner, above, sums)
	matched, terms, significant := 0, 0, 0
	for k, column := range t.amounts {
		if sums[k].matches(t.cells[column]) {
			matched++
			terms = max(terms, sums[k].terms)
			significant += significantDigits(t.cells[column])
		}
	}
	if labelled && t.said {
		return matched > 0, false
	}
	if matched < len(t.amounts) || terms < 3 && (terms < 2 || len(t.amounts) < 2) {
		return false, false
	}
	// Three numbers seldom add up to a fourth by chance, if it has three digits that are not just zeros.
	total = labelled || terms >= 3 && significant >= 4-min(t.labels, 1)
	return total, !total && terms >= 3 && t.labels == 1
}

// addUp fills the sums of the first columns that hold amounts. It gives up on a single one that has passed its cell.
func (t totalCandidate) addUp(scanner *scan.Scanner, above []byte, sums []columnSum) bool {
	isFirst := true
	for cells, rows := range sampleChunks(scanner, above, true, math.MaxInt) {
		for row := range rows {
			first, width := cells.Row(row)
			for k := range sums {
				if t.amounts[k] < width {
					sums[k].add(cells.Raw(first+t.amounts[k]), isFirst)
				}
			}
			isFirst = false
			if row == 64 && len(sums) == 1 && !t.said && sums[0].hasPassed(t.cells[t.amounts[0]]) {
				return false
			}
		}
	}
	return true
}

func significantDigits(cell string) int {
	kept := slices.DeleteFunc([]byte(cell), func(c byte) bool { return c < '0' || c > '9' })
	return len(bytes.Trim(kept, "0"))
}

// A fileEnd is what was decided about the last row of a file that the sample holds whole.
type fileEnd struct {
	last lastRow
	// line is the row, if it is a total or in doubt, and start is its offset in the text.
	line  string
	start int
	// footer holds a total and the notes below it, each as its cells joined, if there are such notes.
	footer []string
}

// findTotal looks at the last row of a table's text, which starts with its first row or its header.
func (o *opener) findTotal(text []byte, whole bool) fileEnd {
	end := fileEnd{last: map[string]lastRow{"data": dataLastRow, "total": totalLastRow}[o.in.Options.LastRow], start: len(text)}
	if !whole || end.last == dataLastRow {
		return end
	}
	scanner := borrowScanner(o.syntax)
	defer spareScanners.Put(scanner)
	var notes []string
	for stop := len(text); stop > 0; {
		start := bytes.LastIndexByte(text[:stop-1], '\n') + 1
		line := text[start:stop]
		stop = start
		row := scanner.Split(line)
		if row.Rows == 0 {
			continue
		}
		cells := make([]string, len(row.Starts))
		for i := range cells {
			cells[i] = row.Value(i)
		}
		total, doubtful := end.last == totalLastRow, false
		if !total && len(notes) < maxTitles && isNote(cells) {
			notes = append(notes, footerKey(cells))
			continue
		}
		if candidate := newTotalCandidate(cells); !total && (notes == nil || candidate.said && candidate.isLabelled()) {
			total, doubtful = candidate.judge(scanner, text[:start])
		}
		if total && start > 0 {
			end = fileEnd{last: totalLastRow, line: string(bytes.TrimSpace(line)), start: start}
			if notes != nil {
				end.footer = slices.Concat(notes, []string{footerKey(cells)})
			}
			return end
		} else if doubtful {
			end.line = string(bytes.TrimSpace(line))
		}
		break
	}
	end.last = dataLastRow
	return end
}

// isNote reports whether a row has only one cell filled, and that with text.
func isNote(cells []string) bool {
	return countFilled(cells) == 1 && slices.ContainsFunc(cells, isText)
}

func footerKey(cells []string) string { return strings.Join(cells, "\x00") }

// omitFooter leaves out a total and its notes. They are known by their cells, since they may lie in several chunks.
func (p *chunkParser) omitFooter() {
	for row := max(0, p.Rows-len(p.layout.Footer)); row < p.Rows; row++ {
		if slices.Contains(p.layout.Footer, footerKey(p.values(row))) {
			p.b.Omit(row)
		}
	}
}

func (p *chunkParser) values(row int) []string {
	first, width := p.Row(row)
	cells := make([]string, width)
	for i := range cells {
		cells[i] = p.Value(first + i)
	}
	return cells
}

// noteEnd tells of a file's total, or of a last row that may be one.
func (o *opener) noteEnd(file string, end fileEnd) {
	switch {
	case end.line == "":
	case end.footer != nil && o.totals == 0:
		o.totals++
		o.in.Notes = append(o.in.Notes, "left out "+message.Excerpt(end.line)+" in "+file+" as a total, with "+
			message.Counted(int64(len(end.footer)-1), "note")+" below it; --last-row data keeps them")
	case end.last == totalLastRow && o.totals == 0:
		o.totals++
		o.in.Notes = append(o.in.Notes, "left out "+message.Excerpt(end.line)+", the last row of "+file+", as a total; --last-row data keeps it")
	case end.last == totalLastRow:
		o.totals++
	default:
		o.in.Warnf("%s: the last row, %s, was read as data, but it is the sum of the others; give --last-row total or --last-row data",
			file, message.Excerpt(end.line))
	}
}

// magnitude reads a cell with a decimal point, or else with a comma.
func magnitude(cell string) float64 {
	values, valid := amounts(view.Bytes(cell))
	for i, x := range values {
		if valid[i] {
			return math.Abs(x)
		}
	}
	return 0
}

// sampleSizes returns the largest magnitude among the first numbers of each column, or nothing if a cell there says "total".
func sampleSizes(columns []format.InputColumn) []float64 {
	sizes := make([]float64, len(columns))
	for i := range columns {
		c := &columns[i]
		numeric := c.Evidence.Quantitative()
		for _, cell := range c.Sample[:min(len(c.Sample), format.NumericSample)] {
			if !numeric && saysTotal(cell) {
				return nil
			} else if numeric {
				sizes[i] = max(sizes[i], magnitude(cell))
			}
		}
	}
	return sizes
}

// omitTotal leaves out the last row of a file if it is a total. Past the sample the sum is not known,
// so the row must say "total" and have a number that is larger than any that was sampled.
func (p *chunkParser) omitTotal(sizes []float64) (unseen, doubtful bool) {
	row := p.Rows - 1
	if p.layout.Last == totalLastRow {
		p.b.Omit(row)
		return false, false
	}
	first, width := p.Row(row)
	if width == 0 || !bytes.ContainsFunc(p.Text[p.Starts[first]:p.Ends[first+width-1]], unicode.IsLetter) {
		return false, false
	}
	cells := p.values(row)
	t := newTotalCandidate(cells)
	for column, size := range sizes {
		if position := p.layout.position(column); p.layout.Last == unseenLastRow && t.said && t.labels == 0 && size > 0 && position >= 0 && position < len(cells) {
			if magnitude(cells[position]) > size {
				p.b.Omit(row)
				return true, false
			}
		}
	}
	return false, t.said && strings.Contains(strings.ToLower(cells[0]), "total")
}
