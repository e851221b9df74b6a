package stream

import (
	"bytes"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/view"
)

var (
	// bufferBytes is where a buffer is drained. It is fixed, because it decides what a combiner sees.
	bufferBytes = threshold.Size{Normal: 12 << 20, Tiny: 256}
	// groupBytes is about the most that one record holds, however many lines its key has.
	groupBytes = threshold.Size{Normal: 4 << 10, Tiny: 8}
)

const (
	// lineBytes is what a held line costs beside its text.
	lineBytes = 24
	keyBatch  = 256
)

// A group is some lines of one key. The shuffle and the sort then handle a common key once for many lines.
type group struct {
	key string
	// tails holds what follows the key in each line, with the newline.
	tails string
}

// A lineBuffer gathers a program's lines by key.
type lineBuffer struct {
	// drain is called with a full buffer, which is then emptied.
	drain func()

	keys intern.Table
	// Line i has the key ids[i] and the tail tails[ends[i-1]:ends[i]].
	ids, ends []uint32
	tails     []byte
	held      int
	// unnumbered holds the keys of the last lines, which have no ids yet.
	unnumbered []string

	starts, order []uint32
	byKey         []byte
}

// add takes whole lines. Where it drains does not depend on how they are divided among calls.
func (b *lineBuffer) add(lines []byte) {
	limit := bufferBytes.Get()
	for len(lines) > 0 {
		line := lines[:bytes.IndexByte(lines, '\n')+1]
		lines = lines[len(line):]
		tab := bytes.IndexByte(line, '\t')
		if tab < 0 {
			tab = len(line) - 1
		}
		b.unnumbered = append(b.unnumbered, view.String(line[:tab]))
		b.tails = append(b.tails, line[tab:]...)
		b.ends = append(b.ends, uint32(len(b.tails)))
		b.held += len(line) + lineBytes
		if len(b.unnumbered) == keyBatch {
			b.number()
		}
		if b.held >= limit {
			b.flush()
		}
	}
	b.number()
}

func (b *lineBuffer) number() {
	numbered := len(b.ids)
	b.ids = codec.Resized(b.ids, len(b.ends))
	b.keys.Add(b.ids[numbered:], b.unnumbered)
	b.unnumbered = b.unnumbered[:0]
}

func (b *lineBuffer) flush() {
	if len(b.ends) == 0 {
		return
	}
	b.number()
	b.drain()
	b.keys.Reset()
	b.ids, b.ends, b.tails, b.held = b.ids[:0], b.ends[:0], b.tails[:0], 0
}

// eachGroup lends f the lines of one key after another, each key's in the order that they came in.
func (b *lineBuffer) eachGroup(sorted bool, f func(group)) {
	b.sortLines()
	b.order = b.order[:0]
	for id := range uint32(b.keys.Len()) {
		b.order = append(b.order, id)
	}
	if sorted {
		slices.SortFunc(b.order, func(x, y uint32) int { return strings.Compare(b.keys.Key(x), b.keys.Key(y)) })
	}
	most := groupBytes.Get()
	for _, id := range b.order {
		for tails := view.String(b.byKey[b.starts[id]:b.starts[id+1]]); tails != ""; {
			end := len(tails)
			if end > most {
				end = most + strings.IndexByte(tails[most:], '\n') + 1
			}
			f(group{b.keys.Key(id), tails[:end]})
			tails = tails[end:]
		}
	}
}

// sortLines is a counting sort, after which the tails of key id are byKey[starts[id]:starts[id+1]].
func (b *lineBuffer) sortLines() {
	b.starts = codec.Extended(b.starts[:0], b.keys.Len()+2)
	var start uint32
	for line, id := range b.ids {
		b.starts[id+2] += b.ends[line] - start
		start = b.ends[line]
	}
	for i := 1; i < len(b.starts); i++ {
		b.starts[i] += b.starts[i-1]
	}
	b.byKey, start = codec.Resized(b.byKey[:0], len(b.tails)), 0
	for line, id := range b.ids {
		b.starts[id+1] += uint32(copy(b.byKey[b.starts[id+1]:], b.tails[start:b.ends[line]]))
		start = b.ends[line]
	}
}
