package cluster

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/radix"
)

// sparseMembers holds each centre's weight, and a cell for each column that its points have.
type sparseMembers struct {
	weights []float64
	// Cells are keyed by centre and then by column. The settled ones are in order, one for each key.
	settled, pending []memberCell
}

type memberCell = radix.Item[runningMean]

// A runningMean of equal values is exactly that value, which a sum over a count is not.
type runningMean struct{ mean, weight float64 }

func (m *runningMean) add(other runningMean) {
	if m.weight += other.weight; isEmpty(math.Abs(m.weight)) {
		*m = runningMean{}
	} else {
		m.mean += (other.mean - m.mean) * (other.weight / m.weight)
	}
}

func (m *sparseMembers) add(p *points, i int, centre int32, weight float64) {
	for int(centre) >= len(m.weights) {
		m.weights = append(m.weights, 0)
	}
	m.weights[centre] += weight
	columns, values := p.sparse.Row(i)
	if m.pending == nil {
		m.pending = cellPool.Get(0)
	}
	for j, x := range values {
		m.pending = append(m.pending, memberCell{Key: uint64(centre)<<32 | uint64(columns[j]), Value: runningMean{x, weight}})
	}
	if len(m.pending) > max(1<<18, len(m.settled)) {
		m.settle()
	}
}

func (m *sparseMembers) settle() []memberCell {
	if len(m.pending) > 0 {
		scratch := cellPool.Get(len(m.pending))
		radix.Sort(m.pending, scratch)
		cellPool.Put(scratch)
		m.settled, m.pending = mergeCells(m.settled, joinEqual(m.pending)), nil
	}
	return m.settled
}

func (m *sparseMembers) merge(later *sparseMembers) {
	if len(m.weights) == 0 {
		*m = *later
	} else if len(later.weights) > 0 {
		kernel.AddScaled(m.weights, 1, later.weights)
		m.settled = mergeCells(m.settle(), later.settle())
	}
}

var cellPool kernel.Pool[memberCell]

// joinEqual leaves one cell for each key of a sorted list.
func joinEqual(cells []memberCell) []memberCell {
	last := 0
	for _, cell := range cells[1:] {
		if cell.Key == cells[last].Key {
			cells[last].Value.add(cell.Value)
		} else {
			last++
			cells[last] = cell
		}
	}
	return cells[:last+1]
}

// mergeCells joins two settled lists, which it uses up. Which comes next is past predicting, so it does not branch on that.
func mergeCells(a, b []memberCell) []memberCell {
	if len(a) == 0 {
		return b
	}
	merged := cellPool.Get(len(a) + len(b))[:0]
	var i, j uint64
	for i < uint64(len(a)) && j < uint64(len(b)) {
		heads := [2]*memberCell{&a[i], &b[j]}
		_, onlyA := bits.Sub64(a[i].Key, b[j].Key, 0)
		_, onlyB := bits.Sub64(b[j].Key, a[i].Key, 0)
		next, both := heads[onlyB&1], float64(int64(1-onlyA-onlyB))
		value := next.Value
		value.add(runningMean{b[j].Value.mean, both * b[j].Value.weight})
		merged, i, j = append(merged, memberCell{Key: next.Key, Value: value}), i+1-onlyB, j+1-onlyA
	}
	merged = append(append(merged, a[i:]...), b[j:]...)
	cellPool.Put(a)
	cellPool.Put(b)
	return merged
}

func (m *sparseMembers) means(centres points) (means points, gain float64) {
	means.shape = centres.shape
	cells, rows := m.settle(), &means.sparse
	rows.Columns, rows.Values = make([]uint32, 0, len(cells)), make([]float64, 0, len(cells))
	for c, weight := range m.weights {
		own := cells
		for len(cells) > 0 && int(cells[0].Key>>32) == c {
			cells = cells[1:]
		}
		if isEmpty(weight) {
			means.add(&centres, c)
			continue
		}
		columns, old := centres.sparse.Row(c)
		moved := 0.0
		for _, cell := range own[:len(own)-len(cells)] {
			column, x := uint32(cell.Key), cell.Value.mean*(cell.Value.weight/weight)
			if x != 0 {
				rows.Columns, rows.Values = append(rows.Columns, column), append(rows.Values, x)
			}
			for ; len(columns) > 0 && columns[0] <= column; columns, old = columns[1:], old[1:] {
				if columns[0] == column {
					x -= old[0]
				} else {
					moved += old[0] * old[0]
				}
			}
			moved += x * x
		}
		rows.Ends, means.n = append(rows.Ends, uint32(len(rows.Values))), means.n+1
		gain += weight * (moved + floats.Dot(old, old))
	}
	return means, gain
}
