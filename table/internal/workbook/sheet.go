package workbook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"

	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
)

// A few far cells can make the rectangle from A1 to a sheet's last row and column huge. It may
// have freeCells, and beyond that cellsPerValue for each cell that is filled.
const (
	freeCells     = 1 << 22
	cellsPerValue = 100
)

var raw = excelize.Options{RawCellValue: true}

// sheetAsCSV writes each cell's value rather than how it is shown, with dates in ISO 8601.
//
// Excelize gives either a row's stored values, in which dates and booleans are plain numbers, or
// its shown ones, which are rounded. So the sheet is read both ways, side by side.
func sheetAsCSV(ctx context.Context, book *excelize.File, sheet string, decimalComma bool, limit int64) ([]byte, error) {
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return nil, err
	}
	markDates(book)
	storedRows, storedErr := book.Rows(sheet)
	shownRows, shownErr := book.Rows(sheet)
	if err := cmp.Or(storedErr, shownErr); err != nil {
		return nil, err
	}
	speller := speller{from1904: properties.Date1904 != nil && *properties.Date1904, decimalComma: decimalComma}
	g := grid{left: math.MaxInt, limit: limit}
	for storedRows.Next() && shownRows.Next() {
		stored, storedErr := storedRows.Columns(raw)
		shown, shownErr := shownRows.Columns()
		if err := cmp.Or(context.Cause(ctx), storedErr, shownErr); err != nil {
			return nil, err
		}
		for i := range min(len(stored), len(shown)) {
			stored[i] = speller.spell(stored[i], shown[i])
		}
		if err := g.add(stored); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(storedRows.Close(), shownRows.Close()); err != nil {
		return nil, err
	}
	return g.csv()
}

// dateMark ends what is shown for a date or a time, once markDates has run.
const dateMark = "~"

// markDates rewrites the workbook's number formats, so that only dates and times are formatted at all.
func markDates(book *excelize.File) {
	styles := book.Styles
	if styles == nil || styles.CellXfs == nil {
		return
	}
	codes := map[int]string{}
	if styles.NumFmts != nil {
		for _, custom := range styles.NumFmts.NumFmt {
			codes[custom.NumFmtID] = custom.FormatCode
		}
	}
	dates := make([]bool, len(styles.CellXfs.Xf))
	for i, style := range styles.CellXfs.Xf {
		dates[i] = style.NumFmtID != nil && isDateFormat(*style.NumFmtID, codes)
	}
	marked, err := book.NewStyle(&excelize.Style{CustomNumFmt: new(`yyyy"` + dateMark + `"`)})
	if err != nil {
		return // Only a workbook with no room for a style keeps its dates as numbers.
	}
	markedID, unformatted := styles.CellXfs.Xf[marked].NumFmtID, -1
	for i, date := range dates {
		styles.CellXfs.Xf[i].NumFmtID = &unformatted
		if date {
			styles.CellXfs.Xf[i].NumFmtID = markedID
		}
	}
}

// isDateFormat is false for a duration, such as [h]:mm, which stays a number of days.
func isDateFormat(id int, codes map[int]string) (date bool) {
	code, custom := codes[id]
	if !custom { // These are the built-in ones of ECMA-376, part 1, 18.8.30.
		return id >= 14 && id <= 22 || id >= 27 && id <= 36 || id == 45 || id == 47 || id >= 50 && id <= 58
	}
	parser := nfp.NumberFormatParser()
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			if token.TType == nfp.TokenTypeElapsedDateTimes {
				return false
			}
			date = date || token.TType == nfp.TokenTypeDateTimes
		}
	}
	return date
}

type speller struct{ from1904, decimalComma bool }

func (s speller) spell(stored, shown string) string {
	if stored == "" || stored == shown && !s.decimalComma {
		return stored
	}
	x, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil:
		return stored
	case shown == "TRUE", shown == "FALSE":
		return shown
	case strings.HasSuffix(shown, dateMark):
		if date, err := excelize.ExcelDateToTime(x, s.from1904); err == nil {
			return spellDate(date.Round(time.Millisecond), x)
		}
	case stored != shown && strings.ContainsAny(stored, ".eE"):
		stored = format.NumberCell(x) // Excel stores 1.1 as 1.1000000000000001.
	}
	if s.decimalComma {
		return strings.Replace(stored, ".", ",", 1)
	}
	return stored
}

func spellDate(date time.Time, days float64) string {
	switch {
	case days < 1:
		return date.Format("15:04:05.999")
	case days == math.Trunc(days):
		return date.Format(time.DateOnly)
	}
	return date.Format("2006-01-02T15:04:05.999")
}

// A grid gathers rows as CSV, until it is known which columns have anything in them.
type grid struct {
	text []byte
	rows []gridRow
	// left and right bound the columns that are in use.
	left, right int
	filled      int
	limit       int64
}

// A gridRow has the cells from left up to right, which end at an offset in the text.
type gridRow struct{ left, right, end int }

var errTooMuchText = errors.New("the text of its cells is past the limit of an eighth of --memory")

func (g *grid) add(cells []string) error {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	left := max(0, slices.IndexFunc(cells, func(cell string) bool { return cell != "" }))
	for i, cell := range cells[left:] {
		if i > 0 {
			g.text = append(g.text, ',')
		}
		if cell != "" {
			g.filled++
		}
		if strings.ContainsAny(cell, ",\"\r\n") {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		g.text = append(g.text, cell...)
		if int64(len(g.text)) > g.limit {
			return errTooMuchText
		}
	}
	g.rows = append(g.rows, gridRow{left, len(cells), len(g.text)})
	if len(cells) == 0 {
		return nil
	}
	g.left, g.right = min(g.left, left), max(g.right, len(cells))
	if len(g.rows)*g.right > max(freeCells, cellsPerValue*g.filled) {
		return fmt.Errorf("it spreads past the limit of %s with under 1 in %d filled", message.Counted(freeCells, "cell"), cellsPerValue)
	}
	return nil
}

// csv gives every row that is not empty the same width.
func (g *grid) csv() ([]byte, error) {
	if len(g.text) == 0 {
		return nil, format.ErrNoRows
	}
	commas := bytes.Repeat([]byte{','}, g.right)
	text := make([]byte, 0, len(g.text)+len(g.rows))
	start := 0
	for _, row := range g.rows {
		if row.right > 0 {
			text = append(text, commas[:row.left-g.left]...)
			text = append(text, g.text[start:row.end]...)
			text = append(text, commas[:g.right-row.right]...)
		}
		text, start = append(text, '\n'), row.end
		if int64(len(text)) > g.limit {
			return nil, errTooMuchText
		}
	}
	return text, nil
}
