package linear

import "testing"

// A step from only some of a margin's rows would be wrong.
func TestAMarginOverItsLimitIsNeverUsed(t *testing.T) {
	const limit = 5
	oneRow := func() *Margin { return &Margin{Signs: []float64{1}, Dense: []float64{2, 3}} }
	m := oneRow()
	for rows := 2; rows <= 5; rows++ {
		m.merge(oneRow(), limit)
		if m.isUsable() != (2*rows < limit) {
			t.Errorf("with %d rows, isUsable is %v", rows, m.isUsable())
		}
	}
	earlier := oneRow()
	earlier.merge(m, limit)
	if earlier.isUsable() {
		t.Error("a margin that lacks a later partition's rows is usable")
	}
}
