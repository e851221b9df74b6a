package tricluster

import (
	"math"

	"github.com/quarry/quarry/internal/codec"
)

// A level holds the probes that are waiting at one depth of the trees.
type level struct {
	tables  [][]slot // by axis
	runs    []run
	at, ids []uint32 // for each probe, its slot and the id that it looks for
	found   []slot
	pending []uint32
	nodes   []uint32
}

// A run is the probes, or the nodes, of one trip. It starts where the last one ends.
type run struct{ trip, end int32 }

// ask adds a probe for each member of a set or, if a table is much the smaller, for each of its ids that is a member.
func (l *level) ask(tables []slot, table uint32, set []uint32) {
	const searchCost = 2
	homes, slots := tables[table].low(), tables[table].high()
	if int(slots)*searchCost >= len(set) {
		first := len(l.at)
		l.at, l.ids = codec.Resized(l.at, first+len(set)), append(l.ids, set...)
		for i, at := 0, l.at[first:]; i < len(at); i++ {
			at[i] = table + home(set[i], homes)
		}
		return
	}
	for at := table + 1; at < table+slots; at++ {
		if s := tables[at]; s != 0 {
			if _, found := find(set, s.high()-1); found {
				l.at, l.ids = append(l.at, at), append(l.ids, s.high()-1)
			}
		}
	}
}

func (l *level) endRun(trip int32) { l.runs = append(l.runs, run{trip, int32(len(l.at))}) }

// search sets l.found to the slot at which each probe ends: that of its id, or an empty one.
func (l *level) search(tables []slot) {
	l.found, l.pending = codec.Resized(l.found, len(l.at)), codec.Resized(l.pending, len(l.at)+1)
	found, ids, at := l.found[:len(l.at)], l.ids[:len(l.at)], l.at
	for i, at := range at {
		found[i] = tables[at]
	}
	pending, n := l.pending, 0
	for i, s := range found {
		pending[n] = uint32(i)
		n += goesOn(s, ids[i])
	}
	for step := uint32(1); n > 0; step++ {
		going := pending[:n]
		for _, i := range going {
			found[i] = tables[at[i]+step]
		}
		n = 0
		for _, i := range going {
			pending[n] = i
			n += goesOn(found[i], ids[i])
		}
	}
}

func goesOn(s slot, id uint32) int { return nonZero(s.high()) & nonZero(s.high()^(id+1)) }

func nonZero(x uint32) int { return int((uint64(x) + math.MaxUint32) >> 32) }
