package density

import (
	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// An inner node of the index is a hash table with linear probing. A slot holds 1 more than an id
// in its high half, and the id's child in its low half. Slot 0 is a header: its low half counts the
// home slots, where a search can start, and its high half all slots. A search goes on to the next
// empty slot and never wraps round, so the table ends with one.

func slotsOf(entries []uint32) []lookup.Slot { return codec.View[lookup.Slot](codec.Bytes(entries)) }

// home returns the slot at which the search for an id starts.
func home(id, homes uint32) uint32 { return 1 + uint32(lookup.Mix(0, id)>>32*uint64(homes)>>32) }

// addTable stores a table that is at most half full, and returns its offset.
func addTable(store *setstore.Writer, ids, children []uint32) (offset uint32) {
	offset = store.StartEntry()
	homes := uint32(2 * len(ids))
	slots := slotsOf(store.Extend(2 * (3*len(ids) + 2))) // enough even if all start from the last home
	last := homes
	for i, id := range ids {
		at := home(id, homes)
		for slots[at] != 0 {
			at++
		}
		slots[at] = lookup.NewSlot(id+1, children[i])
		last = max(last, at)
	}
	slots[0] = lookup.NewSlot(last+1, homes)
	store.Trim(2 * (len(slots) - int(last+2)))
	return offset
}

// child returns what an id leads to in the table with the given header.
func child(tables []lookup.Slot, header, id uint32) (node uint32, found bool) {
	for at := header + home(id, tables[header].Low()); tables[at] != 0; at++ {
		if tables[at].High() == id+1 {
			return tables[at].Low(), true
		}
	}
	return 0, false
}

// searchCost is about what it costs to search a set for a slot's id, in lookups of a member in the table.
const searchCost = 2

// A lookupQueue holds the lookups that are waiting at one depth of the tries.
type lookupQueue struct {
	tables [][]lookup.Slot // by axis
	spans  []span
	// For each lookup: the slot where it starts, the id that it wants, and the slot where it ended.
	at, ids []uint32
	found   []lookup.Slot

	pending, children []uint32 // scratch
}

// A span is the lookups, or the nodes, of one traversal. It starts where the last one ends.
type span struct{ traversal, end int32 }

// add queues a lookup for each member of a set or, if the table is much the smaller, for each of its ids that is a member.
func (q *lookupQueue) add(tables []lookup.Slot, header uint32, set []uint32) {
	homes, slots := tables[header].Low(), tables[header].High()
	if int(slots)*searchCost >= len(set) {
		first := len(q.at)
		q.at = codec.Resized(q.at, first+len(set))
		q.ids = append(q.ids, set...)
		at := q.at[first:]
		for i := range at {
			at[i] = header + home(set[i], homes)
		}
		return
	}
	for at := header + 1; at < header+slots; at++ {
		if s := tables[at]; s != 0 {
			if _, found := lookup.Search(set, s.High()-1); found {
				q.at = append(q.at, at)
				q.ids = append(q.ids, s.High()-1)
			}
		}
	}
}

func (q *lookupQueue) endSpan(traversal int32) {
	q.spans = append(q.spans, span{traversal, int32(len(q.at))})
}

// search sets q.found to the slot at which each lookup ends: that of its id, or an empty one.
// All of them take each step together, so that their cache misses overlap.
func (q *lookupQueue) search(tables []lookup.Slot) {
	q.found = codec.Resized(q.found, len(q.at))
	q.pending = codec.Resized(q.pending, len(q.at)+1)
	found, ids, at := q.found[:len(q.at)], q.ids[:len(q.at)], q.at
	for i, at := range at {
		found[i] = tables[at]
	}
	pending, n := q.pending, 0
	for i, s := range found {
		pending[n] = uint32(i)
		n += collides(s, ids[i])
	}
	for step := uint32(1); n > 0; step++ {
		unfinished := pending[:n]
		for _, i := range unfinished {
			found[i] = tables[at[i]+step]
		}
		n = 0
		for _, i := range unfinished {
			pending[n] = i
			n += collides(found[i], ids[i])
		}
	}
}

// collides returns 1 if a slot holds some other id, and else 0.
func collides(s lookup.Slot, id uint32) int {
	return lookup.NonZero(s.High()) & lookup.NonZero(s.High()^(id+1))
}
