package classify

import "github.com/quarry/quarry/table"

// mostMarginValues limits the rows that a job fetches from inside the margins.
const mostMarginValues = 16 << 20

// A margin holds the rows on which the squared hinge of one score is not zero, unless they are too many.
// They are all that its Hessian has, so Newton's step can be taken from them, however many the features.
type margin struct {
	tooMany bool
	signs   []float64
	// dense holds centred features.
	dense  []float64
	sparse table.SparseRows
}

func (m *margin) isWhole() bool { return !m.tooMany && len(m.signs) > 0 }

// limit drops the rows once they are too many.
func (m *margin) limit(mostValues int) {
	if m.tooMany || len(m.dense)+len(m.sparse.Values) >= mostValues {
		*m = margin{tooMany: true}
	}
}

// add takes the rows of the prober's chunk that are in the margin of score k.
func (m *margin) add(w *prober, k, mostValues int) {
	for i := 0; i < len(w.classes) && !m.tooMany; i++ {
		if w.bends.Row(i)[k] > 0 {
			m.signs, m.dense = append(m.signs, sign(w.classes[i], w.targets[k])), append(m.dense, w.dense.Row(i)...)
			m.sparse.AppendRow(&w.rows.Sparse, w.start+i)
		}
	}
	m.limit(mostValues)
}

func (m *margin) merge(later *margin, mostValues int) {
	m.tooMany, m.signs, m.dense = m.tooMany || later.tooMany, append(m.signs, later.signs...), append(m.dense, later.dense...)
	for i := range later.signs {
		m.sparse.AppendRow(&later.sparse, i)
	}
	m.limit(mostValues)
}
