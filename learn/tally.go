package learn

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/kernel"
)

// A tally holds a cell for each key in each group of rows. Keys are numbered as they arrive.
type tally[Cell any] struct {
	keys intern.Table
	// cells is by group and then by key. Either may stop short.
	cells [][]Cell
}

// add sets ids to the numbers of the keys, and returns a group's cells.
func (t *tally[Cell]) add(ids *[]uint32, keys []string, group int) []Cell {
	t.keys.Add(kernel.Resize(ids, len(keys)), keys)
	return t.group(group)
}

func (t *tally[Cell]) group(group int) []Cell {
	if group >= len(t.cells) {
		t.cells = extended(t.cells, group+1)
	}
	if len(t.cells[group]) < t.keys.Len() {
		t.cells[group] = extended(t.cells[group], t.keys.Len())
	}
	return t.cells[group]
}

// extended adds zeros up to a length. It doubles the room, since append's smaller steps touch much more fresh memory.
func extended[T any](s []T, length int) []T {
	if length > cap(s) {
		s = append(make([]T, 0, max(length, 2*cap(s))), s...)
	}
	return s[:max(length, len(s))]
}

func (t *tally[Cell]) bytes() float64 {
	return float64(t.keys.Size()) + float64(len(t.cells))*float64(t.keys.Len())*float64(unsafe.Sizeof(*new(Cell)))
}

// merge adds a later tally, whose group g is this one's groups[g].
func (t *tally[Cell]) merge(later *tally[Cell], groups []uint32, add func(sum *Cell, more Cell)) {
	ids := make([]uint32, later.keys.Len())
	t.keys.Add(ids, keysOf(&later.keys))
	for g, cells := range later.cells {
		sums := t.group(int(groups[g]))
		for id, cell := range cells {
			add(&sums[ids[id]], cell)
		}
	}
}

// sorted returns the keys in order, and their cells key by key, with group g at groups[g].
func (t *tally[Cell]) sorted(compare func(a, b string) int, groups []uint32) ([]string, []Cell) {
	keys, places := sortedKeys(&t.keys, compare)
	cells := make([]Cell, len(keys)*len(groups))
	for id, place := range places {
		row := cells[int(place)*len(groups):]
		for g, counted := range t.cells {
			if id < len(counted) {
				row[groups[g]] = counted[id]
			}
		}
	}
	return keys, cells
}

func keysOf(index *intern.Table) []string {
	keys := make([]string, index.Len())
	for id := range keys {
		keys[id] = index.Key(uint32(id))
	}
	return keys
}

// sortedKeys returns a table's keys in order, and the place of each id among them.
func sortedKeys(index *intern.Table, compare func(a, b string) int) (keys []string, places []uint32) {
	keys = keysOf(index)
	slices.SortFunc(keys, compare)
	ids, places := make([]uint32, len(keys)), make([]uint32, len(keys))
	index.Find(ids, keys)
	for place, id := range ids {
		places[id] = uint32(place)
	}
	return keys, places
}

// columnKeys appends keys that are views of sparse column numbers, so that these are looked up as words are.
func columnKeys(keys []string, columns []uint32) []string {
	for i := range columns {
		keys = append(keys, unsafe.String((*byte)(unsafe.Pointer(&columns[i])), 4))
	}
	return keys
}

func columnOf(key string) uint32 { return binary.NativeEndian.Uint32([]byte(key)) }

// A spread is the count, the mean and the sum of squared deviations of some numbers.
type spread struct{ count, mean, squares float64 }

func (s *spread) add(more spread) {
	if more.count == 0 {
		return
	}
	gap, share := more.mean-s.mean, more.count/(s.count+more.count)
	s.squares += more.squares + gap*share*s.count*gap
	s.mean += gap * share
	s.count += more.count
}
