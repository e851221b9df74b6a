package text

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
)

// mergeBytes is how much of its shares a reducer holds before it writes their postings.
const mergeBytes = 12 << 20

// A merger is the reduce side: it joins each term's places from many runs into postings.
type merger struct {
	vocabulary intern.Table
	last       []int32 // by term: its latest stint
	stints     []stint
	places     []uint16
	firsts     []int64 // by share

	names  []string
	ids    []uint32
	chain  []stint
	writer postingsWriter
}

// A stint is the places of one term in one share.
type stint struct {
	start, end uint32
	share      uint32
	earlier    int32 // the term's stint before this one, or -1
}

// mergeRuns gives each term's postings in order of document, but not yet next to each other.
func mergeRuns(t *mr.Task, in mr.In[share], out *mr.Out[postings]) error {
	m := mr.Scratch[merger](t)
	m.writer.emit = out.Emit
	for s := range in.Records() {
		if len(s.lengths) > 0 {
			m.writer.start(everyDocument)
			m.writer.addCounts(s.first, s.lengths)
			m.writer.end()
		}
		if m.add(&s); 2*len(m.places)+16*len(m.stints)+m.vocabulary.Size() >= mergeBytes {
			m.flush(t)
		}
	}
	m.flush(t)
	return nil
}

func (m *merger) add(s *share) {
	first, start := len(m.stints), uint32(len(m.places))
	m.names = m.names[:0]
	for rest := s.listing; len(rest) > 0; {
		places, size := binary.Uvarint(rest)
		length, more := binary.Uvarint(rest[size:])
		rest = rest[size+more:]
		m.names, rest = append(m.names, view.String(rest[:length])), rest[length:]
		m.stints = append(m.stints, stint{start: start, end: start + uint32(places), share: uint32(len(m.firsts))})
		start += uint32(places)
	}
	m.ids = codec.Resized(m.ids[:0], len(m.names))
	m.vocabulary.Add(m.ids, m.names)
	for len(m.last) < m.vocabulary.Len() {
		m.last = append(m.last, -1)
	}
	for i, id := range m.ids {
		m.stints[first+i].earlier, m.last[id] = m.last[id], int32(first+i)
	}
	m.places, m.firsts = append(m.places, s.places...), append(m.firsts, s.first)
}

func (m *merger) flush(t *mr.Task) {
	for id, at := range m.last {
		occurrences := 0
		for m.chain = m.chain[:0]; at >= 0; at = m.stints[at].earlier {
			m.chain = append(m.chain, m.stints[at])
			occurrences += int(m.stints[at].end - m.stints[at].start)
		}
		t.CountGroup(occurrences)
		m.writer.start(strings.Clone(m.vocabulary.Key(uint32(id))))
		for _, s := range slices.Backward(m.chain) {
			m.writer.addPlaces(m.firsts[s.share], m.places[s.start:s.end])
		}
		m.writer.end()
	}
	m.vocabulary.Reset()
	m.last, m.stints, m.places, m.firsts = m.last[:0], m.stints[:0], m.places[:0], m.firsts[:0]
}
