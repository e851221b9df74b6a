package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/jsonline"
	"github.com/quarry/quarry/table/internal/message"
)

// maxRowsOfOneRow bounds the product of the lengths of one row's lists.
const maxRowsOfOneRow = 1 << 24

// expandedRows is the most that a block holds after its lists are expanded.
var expandedRows = threshold.Size{Normal: 16 << 10, Tiny: 3}

// findLists returns the separator of each column of lists, which is empty for those that the format stores as lists.
func (in *Input) findLists() (map[int]string, error) {
	lists := map[int]string{}
	if in.options.Tuples {
		for _, list := range in.input.ListColumns {
			lists[list.Column] = ""
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.options.Split)) {
		columns, err := in.Find(name)
		if err != nil {
			return nil, err
		}
		if in.options.Split[name] == "" {
			return nil, optionErrorf("--split needs the character between the members of %s", name)
		}
		for _, column := range columns {
			lists[column] = in.options.Split[name]
		}
	}
	for column := range lists {
		in.input.Columns[column].Numeric = false
	}
	return lists, nil
}

// withListsExpanded gives one row for each member of a list that is read as text.
func (in *Input) withListsExpanded(blocks mr.Dataset[format.Block], r format.Reading) mr.Dataset[format.Block] {
	p := expansion{Input: in.input.Name(), Reading: r.ID, KeepMissing: r.KeepMissing}
	var names []string
	positions := map[string]int{} // in p.Lists, of those that the format stores
	for slot, column := range r.Text {
		separator, isList := in.lists[column]
		if !isList {
			continue
		}
		names = append(names, r.Names[column])
		var stored format.ListColumn
		if i := slices.IndexFunc(in.input.ListColumns, func(c format.ListColumn) bool { return c.Column == column }); i >= 0 {
			stored = in.input.ListColumns[i]
		}
		position, met := positions[stored.List]
		if !met || stored.List == "" {
			position = len(p.Lists)
			positions[stored.List] = position
			p.Lists = append(p.Lists, nil)
		}
		p.Lists[position] = append(p.Lists[position], listColumn{slot, separator, stored.Key})
	}
	if len(p.Lists) == 0 || r.Original || r.Sparse {
		return blocks
	}
	if note := "read one row for each member of the lists in " + message.Listed(names); !slices.Contains(in.input.Notes, note) {
		in.input.Notes = append(in.input.Notes, note)
	}
	return expandJob.Apply(blocks, p)
}

type expansion struct {
	Input       string
	Reading     int64
	KeepMissing bool
	// Lists holds the columns of each list. A list of structures has several, whose members go together.
	Lists [][]listColumn
}

// A listColumn is a position in Block.Text, and what separates the members of its cells.
type listColumn struct {
	Slot      int
	Separator string
	Key       string // see format.ListColumn
}

var expandJob = mr.Define("parse.lists", func(p expansion, blocks mr.Flow[format.Block]) mr.Flow[format.Block] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []format.Block, out *mr.Out[format.Block]) error {
		e := mr.Scratch[expander](t)
		for i := range blocks {
			if err := e.expand(t, &p, &blocks[i], out); err != nil {
				return err
			}
		}
		return nil
	})
})

type expander struct {
	block   format.Block
	members [][]string // of the current row, by slot
}

// expand emits every combination of one member from each of a row's lists. They all keep the row's number.
func (e *expander) expand(t *mr.Task, p *expansion, from *format.Block, out *mr.Out[format.Block]) error {
	if e.members == nil {
		e.members = make([][]string, len(from.Text))
		e.block.Text = make([][]string, len(from.Text))
	}
	e.block.First = from.First
	most := expandedRows.Get()
	empty := 0
	for row := range from.Len {
		rows := 1
		for _, list := range p.Lists {
			rows = min(rows*e.readList(list, from, row, p.KeepMissing), maxRowsOfOneRow+1)
		}
		if rows > maxRowsOfOneRow {
			return fmt.Errorf("%s: the lists of the row that starts with %s stand for more than the limit of %s",
				p.Input, message.Excerpt(from.Text[0][row]), message.Counted(maxRowsOfOneRow, "row"))
		}
		if rows == 0 {
			empty++
		}
		for combination := range rows {
			e.appendRow(from, row)
			for _, list := range slices.Backward(p.Lists) {
				length := len(e.members[list[0].Slot])
				for _, c := range list {
					e.block.Text[c.Slot][e.block.Len-1] = e.members[c.Slot][combination%length]
				}
				combination /= length
			}
			if e.block.Len == most {
				e.flush(out)
			}
		}
	}
	e.flush(out)
	format.CountAsMissing(t, p.Reading, empty)
	return nil
}

// readList sets the members of a list's columns, and returns how many each has. It drops a member that lacks
// a field. With keepMissing it drops only those that lack all, and gives an empty list one empty member.
func (e *expander) readList(list []listColumn, from *format.Block, row int, keepMissing bool) (kept int) {
	length := 1
	for _, c := range list {
		e.members[c.Slot] = appendMembers(e.members[c.Slot][:0], from.Text[c.Slot][row], c)
		length = max(length, len(e.members[c.Slot]))
	}
	for _, c := range list {
		e.members[c.Slot] = append(e.members[c.Slot], make([]string, length-len(e.members[c.Slot]))...)
	}
	for i := range length {
		filled := 0
		for _, c := range list {
			members := e.members[c.Slot]
			members[kept] = members[i]
			if members[i] != "" {
				filled++
			}
		}
		if filled == len(list) || keepMissing && filled > 0 {
			kept++
		}
	}
	if keepMissing {
		kept = max(kept, 1)
	}
	for _, c := range list {
		e.members[c.Slot] = e.members[c.Slot][:kept]
	}
	return kept
}

func (e *expander) appendRow(from *format.Block, row int) {
	b := &e.block
	gap := uint32(row)
	if len(from.Gaps) > 0 {
		gap = from.Gaps[row]
	}
	b.Gaps = append(b.Gaps, gap)
	width := len(from.Numbers) / from.Len
	b.Numbers = append(b.Numbers, from.Numbers[row*width:][:width]...)
	for slot, cells := range from.Text {
		b.Text[slot] = append(b.Text[slot], cells[row])
	}
	b.Len++
}

func (e *expander) flush(out *mr.Out[format.Block]) {
	b := &e.block
	if b.Len > 0 {
		out.Emit(*b)
	}
	b.Len, b.Gaps, b.Numbers = 0, b.Gaps[:0], b.Numbers[:0]
	for slot := range b.Text {
		b.Text[slot] = b.Text[slot][:0]
	}
}

// appendMembers appends the members of a list. A cell that is a whole
// list, as JSON or Python writes one, needs no separator.
func appendMembers(members []string, cell string, c listColumn) []string {
	separator := c.Separator
	if listed, isList := jsonline.AppendMembers(members, cell, c.Key); isList {
		return listed
	}
	if listed, isList := appendPythonMembers(members, cell); isList && separator != "" {
		return listed
	}
	switch {
	case cell == "":
		return members
	case separator == "":
		return append(members, cell)
	}
	for member := range strings.SplitSeq(cell, separator) {
		member = strings.Trim(member, " \t")
		if member != "" {
			members = append(members, member)
		}
	}
	return members
}

// appendPythonMembers reads a list of strings such as ['a', "it's"], which is how pandas writes one to CSV.
func appendPythonMembers(members []string, cell string) (_ []string, isList bool) {
	rest, isList := strings.CutPrefix(cell, "[")
	for isList && rest != "]" {
		if rest == "" || rest[0] != '\'' && rest[0] != '"' {
			return nil, false
		}
		var member string
		member, rest, isList = strings.Cut(rest[1:], rest[:1])
		if member != "" {
			members = append(members, member)
		}
		rest = strings.TrimLeft(rest, ", \n")
	}
	return members, isList
}
