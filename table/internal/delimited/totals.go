package delimited

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// A lastRow says what a file's last row is.
type lastRow uint8

const (
	unseenLastRow lastRow = iota // It lies past the sample, so the task that reads it decides.
	dataLastRow
	totalLastRow
)

// A fileEnd is what was decided about the last row of a file that the sample holds whole.
type fileEnd struct {
	last lastRow
	// line is the row, if it is a total or in doubt, and start is its offset in the text.
	line  string
	start int
	// footer holds a total and the notes below it, each as its cells joined, if there are such notes.
	footer []string
}

// findTotal looks at the last rows of a table's text, which starts with its first row or its header.
// The table ends at the highest total that has only notes and other statistics below it.
func (o *opener) findTotal(text []byte, whole bool) fileEnd {
	end := fileEnd{last: map[string]lastRow{"data": dataLastRow, "total": totalLastRow}[o.in.Options.LastRow], start: len(text)}
	if !whole || end.last == dataLastRow {
		return end
	}
	told := end.last == totalLastRow
	end.last = dataLastRow
	scanner := borrowScanner(o.syntax)
	defer spareScanners.Put(scanner)
	var below []string
	for stop := len(text); stop > 0 && len(below) <= maxTitles; {
		start := bytes.LastIndexByte(text[:stop-1], '\n') + 1
		line := text[start:stop]
		stop = start
		cells := cellsOf(scanner, line)
		if cells == nil {
			continue
		}
		candidate := newTotalCandidate(cells)
		total, doubtful := told, false
		if !told && (below == nil || candidate.said || candidate.saidMean) {
			total, doubtful = candidate.judge(scanner, text[:start])
		}
		below = append(below, footerKey(cells))
		if total && start > 0 {
			end = fileEnd{last: totalLastRow, line: string(bytes.TrimSpace(line)), start: start}
			if len(below) > 1 {
				end.footer = slices.Clone(below)
			}
		} else if doubtful && len(below) == 1 {
			end.line = string(bytes.TrimSpace(line))
		}
		if told || !isNote(cells) && !candidate.said && !candidate.saidMean && !says(cells[0], statisticWords) {
			break
		}
	}
	return end
}

// skipTopTotal moves the end of a header past the row below it if that is a total, as statistical offices put it first.
func (o *opener) skipTopTotal(head *split.Head, first *tableStart) {
	scanner := borrowScanner(o.syntax)
	defer spareScanners.Put(scanner)
	line, below, found := bytes.Cut(head.Lines()[first.end:], []byte{'\n'})
	if !found || o.in.Options.LastRow == "data" || !bytes.Contains(bytes.ToLower(line), []byte("total")) {
		return
	}
	cells := cellsOf(scanner, head.Lines()[first.end:][:len(line)+1])
	if cells == nil {
		return
	}
	t := newTotalCandidate(cells)
	if !t.namesTotal() || bytes.Contains(below, []byte(t.label)) {
		return
	}
	withHeader := slices.Concat(head.Lines()[first.start:first.end], below)
	if total, _ := t.judge(scanner, withHeader); !total && (head.Whole || !t.exceeds(scanner, below)) {
		return
	}
	first.topTotal = string(bytes.TrimSpace(line))
	first.end += len(line) + 1
}

func (o *opener) noteTopTotal(file string, first tableStart) {
	if first.topTotal == "" {
		return
	}
	if o.totals == 0 {
		o.in.Notes = append(o.in.Notes, "left out "+message.Excerpt(first.topTotal)+", the first row of "+file+", as a total; --last-row data keeps it")
	}
	o.totals++
}

// cellsOf returns the cells of a line, or nil if it is no row.
func cellsOf(scanner *scan.Scanner, line []byte) []string {
	row := scanner.Split(line)
	if row.Rows == 0 {
		return nil
	}
	cells := make([]string, len(row.Starts))
	for i := range cells {
		cells[i] = row.Value(i)
	}
	return cells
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
			message.Counted(int64(len(end.footer)-1), "row")+" below it; --last-row data keeps them")
	case end.last == totalLastRow && o.totals == 0:
		o.totals++
		o.in.Notes = append(o.in.Notes, "left out "+message.Excerpt(end.line)+", the last row of "+file+", as a total; --last-row data keeps it")
	case end.last == totalLastRow:
		o.totals++
	default:
		o.in.Warnf("%s: the last row, %s, was read as data, but it is the sum or the mean of the others; give --last-row total or --last-row data",
			file, message.Excerpt(end.line))
	}
}

// sampleSizes returns the largest magnitude among the first numbers of each column, or nothing if a cell there says "total".
func sampleSizes(columns []format.InputColumn) []float64 {
	sizes := make([]float64, len(columns))
	for i := range columns {
		c := &columns[i]
		if c.Evidence.OnlyNumbers() {
			sizes[i] = c.Evidence.Largest
			continue
		}
		numeric := c.Evidence.Quantitative()
		for _, cell := range c.Sample[:min(len(c.Sample), format.NumericSample)] {
			if !numeric && says(cell, totalWords) {
				return nil
			} else if numeric {
				sizes[i] = max(sizes[i], magnitude(cell))
			}
		}
	}
	return sizes
}

// omitTotal leaves out the last row of a file if it is a total, or else a total with the notes below it. Past the
// sample the sum is not known, so the row must say "total" and have a number that is larger than any that was sampled.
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
	for row > max(0, p.Rows-1-maxTitles) && isNote(p.values(row)) {
		row--
	}
	cells := p.values(row)
	t := newTotalCandidate(cells)
	for column, size := range sizes {
		position := p.layout.position(column)
		if p.layout.Last == unseenLastRow && t.namesTotal() && size > 0 && position >= 0 && position < len(cells) && magnitude(cells[position]) > size {
			for ; row < p.Rows; row++ {
				p.b.Omit(row)
			}
			return true, false
		}
	}
	return false, t.startsWithTotal() && row == p.Rows-1
}
