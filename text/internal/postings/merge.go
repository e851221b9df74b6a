package postings

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
)

// mergeBytes is how much of its runs a reducer holds before it writes their postings.
var mergeBytes = threshold.Size{Normal: 12 << 20, Tiny: 2 << 10}

// A merger is the reduce side: it joins each term's occurrences from many runs into postings.
type merger struct {
	vocabulary  intern.Table
	last        []int32 // by term: its latest segment
	segments    []segment
	occurrences []uint16
	firsts      []int64 // by run

	names  []string
	ids    []uint32
	chain  []segment
	writer listWriter
}

// A segment is the occurrences of one term in one run.
type segment struct {
	start, end uint32
	run        uint32
	earlier    int32 // the term's segment before this one, or -1
}

// Merge joins a reducer's runs into lists. A term's lists come in order of document, but not yet next to each other.
func Merge(t *mr.Task, in mr.In[Run], out *mr.Out[List]) error {
	m := mr.Scratch[merger](t)
	m.writer.emit = out.Emit
	for run := range in.Records() {
		if len(run.lengths) > 0 {
			m.writer.start(EveryDocument)
			m.writer.addCounts(run.first, run.lengths)
			m.writer.end()
		}
		m.add(&run)
		if m.size() >= mergeBytes.Get() {
			m.flush(t)
		}
	}
	m.flush(t)
	return nil
}

// size returns the bytes that the merger holds.
func (m *merger) size() int { return 2*len(m.occurrences) + 16*len(m.segments) + m.vocabulary.Size() }

// add copies a run, and links each of its segments to the term's earlier ones.
func (m *merger) add(s *Run) {
	first := len(m.segments)
	start := uint32(len(m.occurrences))
	m.names = m.names[:0]
	for rest := s.termCounts; len(rest) > 0; {
		occurrences, size := binary.Uvarint(rest)
		length, more := binary.Uvarint(rest[size:])
		rest = rest[size+more:]
		m.names = append(m.names, view.String(rest[:length]))
		rest = rest[length:]
		m.segments = append(m.segments, segment{start: start, end: start + uint32(occurrences), run: uint32(len(m.firsts))})
		start += uint32(occurrences)
	}
	m.ids = codec.Resized(m.ids[:0], len(m.names))
	m.vocabulary.Add(m.ids, m.names)
	for len(m.last) < m.vocabulary.Len() {
		m.last = append(m.last, -1)
	}
	for i, id := range m.ids {
		m.segments[first+i].earlier = m.last[id]
		m.last[id] = int32(first + i)
	}
	m.occurrences = append(m.occurrences, s.occurrences...)
	m.firsts = append(m.firsts, s.first)
}

// flush writes each term's postings by following its chain of segments, and empties the merger.
func (m *merger) flush(t *mr.Task) {
	for id, at := range m.last {
		occurrences := 0
		m.chain = m.chain[:0]
		for ; at >= 0; at = m.segments[at].earlier {
			m.chain = append(m.chain, m.segments[at])
			occurrences += int(m.segments[at].end - m.segments[at].start)
		}
		t.CountGroup(occurrences)
		m.writer.start(strings.Clone(m.vocabulary.Key(uint32(id))))
		for _, s := range slices.Backward(m.chain) {
			m.writer.addOccurrences(m.firsts[s.run], m.occurrences[s.start:s.end])
		}
		m.writer.end()
	}
	m.vocabulary.Reset()
	m.last = m.last[:0]
	m.segments = m.segments[:0]
	m.occurrences = m.occurrences[:0]
	m.firsts = m.firsts[:0]
}
