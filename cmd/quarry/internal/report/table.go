package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/table"
)

// TableRows is the most rows that a [Table] shows.
const TableRows = 200

const (
	maxTableColumns = 24
	maxListMembers  = 12
	// maxTableCharacters bounds the text of a whole table. Escaping can make it five times as long.
	maxTableCharacters = 120_000
)

// A Table lists rows, to be searched, sorted and filtered.
type Table struct {
	Fields []table.Field
	Rows   table.Batch
	// Boxes, if there are any, holds a picture for each of the first rows, shown when that row is chosen.
	Boxes []Box
}

// A Box shows which cells of a tricluster are in the data, for the first members of each of its sets.
type Box struct {
	Axes []string `json:"axes"`
	// Members holds the first members of each set, and Sizes the sizes of the whole sets.
	Members [][]string `json:"members"`
	Sizes   []int      `json:"sizes"`
	// Filled has 1 or 0 for each cell of the members, with the last axis changing fastest.
	Filled string `json:"filled"`
}

// Bars returns the first rows' values in one field, labelled by another.
func (t Table) Bars(labels, values string) (bars Bars) {
	find := func(name string) int {
		return slices.IndexFunc(t.Fields, func(field table.Field) bool { return field.Name == name })
	}
	label, value := find(labels), find(values)
	for i := range min(t.Rows.Len, maxBars) {
		x, _ := strconv.ParseFloat(cellOf(t.Fields[value].Kind, &t.Rows.Columns[value], i).Key, 64) // A missing one is 0.
		bars.Labels = append(bars.Labels, cellOf(t.Fields[label].Kind, &t.Rows.Columns[label], i).Text)
		bars.Values = append(bars.Values, x)
	}
	return bars
}

func (t Table) wide() bool {
	return len(t.Fields) > 4 || slices.ContainsFunc(t.Fields, func(f table.Field) bool { return f.Kind == table.TextList })
}

type tableCell struct {
	Text string
	// Key sorts and filters a number.
	Key string
}

func (t Table) draw(w io.Writer) error {
	type heading struct {
		Name    string
		Numeric bool
	}
	headings := make([]heading, min(len(t.Fields), maxTableColumns))
	for j := range headings {
		kind := t.Fields[j].Kind
		headings[j] = heading{t.Fields[j].Name, kind == table.Int || kind == table.Float || kind == table.Numeral}
	}
	var rows [][]tableCell
	budget := maxTableCharacters
	for i := 0; i < min(t.Rows.Len, TableRows) && budget > 0; i++ {
		row := make([]tableCell, len(headings))
		for j := range row {
			row[j] = cellOf(t.Fields[j].Kind, &t.Rows.Columns[j], i)
			budget -= len(row[j].Text) + len(row[j].Key)/4
		}
		rows = append(rows, row)
	}
	note := truncationNote(len(headings), len(t.Fields), "columns")
	if t.Rows.Len > len(rows) {
		note += fmt.Sprintf("The first %d rows; -o FILE writes them all.", len(rows))
	}
	return templates().ExecuteTemplate(w, "table", struct {
		Headings []heading
		Rows     [][]tableCell
		Boxes    []Box
		Note     string
	}{headings, rows, shortenBoxes(t.Boxes[:min(len(t.Boxes), len(rows))]), note})
}

func cellOf(kind table.Kind, c *table.Column, i int) tableCell {
	switch {
	case c.IsMissing(i):
		return tableCell{}
	case kind == table.Int:
		return tableCell{Number(float64(c.Ints[i])), strconv.FormatInt(c.Ints[i], 10)}
	case kind == table.Float:
		return tableCell{Number(c.Floats[i]), strconv.FormatFloat(c.Floats[i], 'g', -1, 64)}
	case kind == table.Numeral:
		return tableCell{shorten(30, c.Text[i]), shorten(30, c.Text[i])}
	case kind != table.TextList:
		return tableCell{Text: shorten(200, c.Text[i])}
	}
	members := c.List(i)
	shown := shortenAll(40, members[:min(len(members), maxListMembers)])
	if more := len(members) - len(shown); more > 0 {
		shown = append(shown, Number(float64(more))+" more")
	}
	return tableCell{Text: strings.Join(shown, " · ")}
}

func shortenAll(limit int, texts []string) []string {
	short := make([]string, len(texts))
	for i, text := range texts {
		short[i] = shorten(limit, text)
	}
	return short
}

// shortenBoxes shortens the names, and keeps as many boxes as fit in maxTableCharacters.
func shortenBoxes(boxes []Box) (short []Box) {
	budget := maxTableCharacters
	for _, box := range boxes {
		members := make([][]string, len(box.Members))
		for axis := range members {
			members[axis] = shortenAll(24, box.Members[axis])
			budget -= len(strings.Join(members[axis], ""))
		}
		budget -= len(box.Filled) / 6 // Digits need no escaping, so they count for less.
		if budget < 0 {
			break
		}
		short = append(short, Box{shortenAll(24, box.Axes), members, box.Sizes, box.Filled})
	}
	return short
}
