package box

import (
	"slices"

	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/rowset"
)

// A Merger joins the candidates of one partition that have the same sets.
type Merger struct {
	task            *mr.Task
	boxes           rowset.Set
	keepsGenerators bool
	// generators holds rows of a box's number and a generating tuple, if those are kept.
	generators rowlist.Sorter
	limit      relation.Limit
	generating []uint32
}

// NewMerger returns an empty merger, in the memory of the calling step's last one.
func NewMerger(t *mr.Task, s *relation.Shape, keepGenerators bool) *Merger {
	arity := s.Arity()
	m := mr.Scratch[Merger](t)
	m.task = t
	m.keepsGenerators = keepGenerators
	m.boxes.Reset(Width(arity), arity)
	m.boxes.Reserve(s.PartitionTuples)
	m.generators.Reset(1+arity, append([]uint{32}, s.IDBits(rowlist.FirstColumns(arity)...)...))
	m.limit = s.NewLimit("a list of up to %d generators", relation.GeneratorBytes)
	return m
}

// Add counts each candidate as a generator of the box with its sets.
func (m *Merger) Add(candidates Candidates) {
	if m.keepsGenerators && !m.limit.Admit(candidates.Len) {
		return
	}
	rows := rowlist.Of(m.boxes.Width-counts, candidates.Values)
	nextNew := uint32(m.boxes.Len())
	numbers := m.boxes.Add(rows)
	values, width := m.boxes.Values, m.boxes.Width
	mostGenerators := uint32(1)
	for i, number := range numbers {
		count := (*[counts]uint32)(values[int(number)*width+rows.Width:]) // generators, covered
		if number == nextNew {
			*count = [counts]uint32{1, 0}
			nextNew++
			continue
		}
		count[0]++
		mostGenerators = max(mostGenerators, count[0])
		tuple := Candidate(rows.At(uint32(i))).Generator()
		if least := Box(m.boxes.At(number)).LeastGenerator(); slices.Compare(tuple, least) < 0 {
			copy(least, tuple)
		}
	}
	m.task.CountGroup(int(mostGenerators))
	if m.keepsGenerators {
		for i, number := range numbers {
			m.generators.Values = append(append(m.generators.Values, number), Candidate(rows.At(uint32(i))).Generator()...)
		}
	}
}

// Finish returns the distinct boxes end to end, for the caller to set what they cover.
func (m *Merger) Finish() ([]uint32, error) {
	if err := m.limit.Err(); err != nil {
		return nil, err
	}
	m.generators.Sort()
	return m.boxes.Values, nil
}

// DropSparse takes out the boxes that were found below the least density, with their generators.
func (m *Merger) DropSparse() {
	keptBoxes, keptGenerators := m.boxes.Values[:0], m.generators.Items[:0]
	rest := m.generators.Items
	for b := range slices.Chunk(Box(m.boxes.Values), m.boxes.Width) {
		var n uint32
		if m.keepsGenerators {
			n = b.Generators()
		}
		if b.Covered() > 0 {
			keptBoxes = append(keptBoxes, b...)
			keptGenerators = append(keptGenerators, rest[:n]...)
		}
		rest = rest[n:]
	}
	m.boxes.Values, m.generators.Items = keptBoxes, keptGenerators
}

// Emit passes on the boxes.
func (m *Merger) Emit(out *mr.Out[Batch]) {
	generators, width := m.generators.Items, m.boxes.Width
	for values := range slices.Chunk(m.boxes.Values, (relation.BatchValues.Get()/width+1)*width) {
		batch := NewBatch(width, values)
		if m.keepsGenerators {
			m.generating = m.generating[:0]
			for _, item := range generators[:batch.Totals.Generators] {
				m.generating = append(m.generating, m.generators.Row(item)[1:]...)
			}
			generators = generators[batch.Totals.Generators:]
			batch.Generating = m.generating
		}
		out.Emit(batch)
	}
}
