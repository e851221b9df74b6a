package mr

import (
	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr/engine"
)

// A run is a sorted stretch of a partition, read back a block at a time.
type run[T any] struct {
	number  int
	log     *engine.Log
	places  []engine.Place
	buffer  engine.Buffer
	decoder *codec.Decoder[T]
	records []T
	key     uint64
}

// A merger merges runs through a heap. Of equal records, the earlier run's comes first.
type merger[T any] struct {
	task    *Task
	order   Order[T]
	borrows bool
	runs    []*run[T]
}

func (m *merger[T]) start() {
	runs := m.runs
	m.runs = m.runs[:0]
	for _, r := range runs {
		if m.refill(r) {
			m.runs = append(m.runs, r)
		}
	}
	for i := len(m.runs)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
}

// refill makes a run's next record current, and reports whether it has one.
func (m *merger[T]) refill(r *run[T]) bool {
	if len(r.records) == 0 {
		if len(r.places) == 0 {
			return false
		}
		block, err := r.log.Read(r.places[0], &r.buffer)
		m.task.Fail(err)
		r.records, r.places = r.decoder.Decode(block), r.places[1:]
	}
	r.key = m.order.Key(&r.records[0])
	return true
}

// appendNext appends up to n records to an empty batch.
func (m *merger[T]) appendNext(batch []T, n int) []T {
	for len(batch) < n && len(m.runs) > 0 {
		top := m.runs[0]
		if len(top.records) > 0 {
			batch, top.records = append(batch, top.records[0]), top.records[1:]
			if len(top.records) == 0 && m.borrows {
				break // The batch still points into this run's block.
			}
		}
		if !m.refill(top) {
			last := len(m.runs) - 1
			m.runs[0], m.runs = m.runs[last], m.runs[:last]
		}
		m.sink(0)
	}
	return batch
}

func (m *merger[T]) sink(i int) {
	for runs := m.runs; 2*i+1 < len(runs); {
		child := 2*i + 1
		if child+1 < len(runs) && m.before(runs[child+1], runs[child]) {
			child++
		}
		if !m.before(runs[child], runs[i]) {
			return
		}
		runs[i], runs[child], i = runs[child], runs[i], child
	}
}

func (m *merger[T]) before(a, b *run[T]) bool {
	c := m.order.compare(a.key, b.key, &a.records[0], &b.records[0])
	return c < 0 || c == 0 && a.number < b.number
}
