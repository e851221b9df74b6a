package learn

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table"
)

// A groupTable holds a cell for each key in each group of rows. Keys are numbered as they arrive.
type groupTable[Cell any] struct {
	keys intern.Table
	// cells is by group and then by key. Either may stop short.
	cells [][]Cell
}

// number returns the numbers of the keys, in the buffer.
func (t *groupTable[Cell]) number(buffer *[]uint32, keys []string) []uint32 {
	t.keys.Add(kernel.Resize(buffer, len(keys)), keys)
	return *buffer
}

// group returns a group's cell for each key.
func (t *groupTable[Cell]) group(group int) []Cell {
	if group >= len(t.cells) {
		t.cells = codec.Extended(t.cells, group+1)
	}
	if len(t.cells[group]) < t.keys.Len() {
		t.cells[group] = codec.Extended(t.cells[group], t.keys.Len())
	}
	return t.cells[group]
}

// size is the number of cells once every group has one for each key.
func (t *groupTable[Cell]) size() float64 { return float64(len(t.cells)) * float64(t.keys.Len()) }

// need returns the memory that the table takes at its peak. It has tableCopies, since it grows by doubling and each
// task has its own, which is encoded, sent and merged. Then each cell is a float64 in the statistics and in a model.
func (t *groupTable[Cell]) need() float64 {
	const tableCopies, floatCopies = 14, 6
	table := float64(t.keys.Size()) + t.size()*float64(reflect.TypeFor[Cell]().Size())
	return tableCopies*table + floatCopies*8*t.size()
}

// adopt adds the keys of a later groupTable, and returns their numbers here.
func (t *groupTable[Cell]) adopt(later *groupTable[Cell]) []uint32 {
	return t.number(new([]uint32), keysOf(&later.keys))
}

// counts are a groupTable of whole numbers. Most are small, so a cell is one byte, which keeps
// the table in cache, and what overflows it is carried to a map.
type counts struct {
	groupTable[uint8]
	carries map[cellAt]int64
}

type cellAt struct{ group, id uint32 }

func (c *counts) carry(at cellAt, times int64) {
	if c.carries == nil {
		c.carries = map[cellAt]int64{}
	}
	c.carries[at] += times
}

// count adds one for each id to a group.
func (c *counts) count(group uint32, ids []uint32) {
	cells := c.group(int(group))
	for _, id := range ids {
		cells[id]++
		if cells[id] == 0 {
			c.carry(cellAt{group, id}, 1)
		}
	}
}

// merge adds later counts, whose group g is groups[g] here.
func (c *counts) merge(later *counts, groups []uint32) {
	ids := c.adopt(&later.groupTable)
	for g, cells := range later.cells {
		sums := c.group(int(groups[g]))
		for k, cell := range cells {
			sums[ids[k]] += cell
			if sums[ids[k]] < cell {
				c.carry(cellAt{groups[g], ids[k]}, 1)
			}
		}
	}
	for at, times := range later.carries {
		c.carry(cellAt{groups[at.group], ids[at.id]}, times)
	}
}

// sorted returns the keys in order, and their counts key by key, with group g at groups[g].
func (c *counts) sorted(order keyOrder, groups []uint32) ([]string, []float64) {
	keys, places := order.sort(&c.keys)
	all := make([]float64, len(keys)*len(groups))
	for id, place := range places {
		row := all[int(place)*len(groups):]
		for g, cells := range c.cells {
			if id < len(cells) {
				row[groups[g]] = float64(cells[id])
			}
		}
	}
	for at, times := range c.carries {
		all[int(places[at.id])*len(groups)+int(groups[at.group])] += 256 * float64(times)
	}
	return keys, all
}

func keysOf(index *intern.Table) []string {
	keys := make([]string, index.Len())
	for id := range keys {
		keys[id] = index.Key(uint32(id))
	}
	return keys
}

// A keyOrder sorts by a number, and by comparison where the numbers tie.
type keyOrder struct {
	number  func(key string) uint64
	compare func(a, b string) int
}

var (
	idOrder     = keyOrder{table.IDKey, table.CompareIDs}
	wordOrder   = keyOrder{radix.StringKey, strings.Compare}
	columnOrder = keyOrder{func(key string) uint64 { return uint64(columnOf(key)) }, strings.Compare}
)

// sort returns a table's keys in order, and the place of each id among them.
func (o keyOrder) sort(index *intern.Table) (keys []string, places []uint32) {
	items := make([]radix.Item[uint32], index.Len())
	for id := range uint32(len(items)) {
		items[id] = radix.Item[uint32]{Key: o.number(index.Key(id)), Value: id}
	}
	radix.Sort(items, make([]radix.Item[uint32], len(items)))
	for tied := range radix.Ties(items) {
		slices.SortFunc(tied, func(a, b radix.Item[uint32]) int { return o.compare(index.Key(a.Value), index.Key(b.Value)) })
	}
	keys, places = make([]string, len(items)), make([]uint32, len(items))
	for place, item := range items {
		keys[place], places[item.Value] = index.Key(item.Value), uint32(place)
	}
	return keys, places
}

// columnKeys appends keys that are views of sparse column numbers, so that these are looked up as words are.
func columnKeys(keys []string, columns []uint32) []string {
	all := view.String(codec.Bytes(columns))
	for i := range columns {
		keys = append(keys, all[4*i:][:4])
	}
	return keys
}

func columnOf(key string) uint32 { return binary.NativeEndian.Uint32([]byte(key)) }
