package cocluster

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/mr"
)

// An Axis is the rows or the columns. A line of a matrix is a row or a column.
type Axis int

// The axes.
const (
	Row Axis = iota
	Column
)

func (a Axis) String() string { return [...]string{"row", "column"}[a] }

func (a Axis) other() Axis { return 1 - a }

// A matrix holds its ones twice: by row and by column.
type matrix struct {
	session *mr.Session
	axes    [2]axis
	// dimensions is the width of the embedding that the starts come from.
	dimensions int
}

type axis struct {
	// ones has this axis's lines as its targets.
	ones          adjacency.Matrix
	lines, groups int
	// nonEmpty lists the lines that have a one.
	nonEmpty []int32
}

// newMatrix returns a matrix to release even if there is an error.
func newMatrix(ctx context.Context, in *input, groups [2]int) (*matrix, error) {
	m := &matrix{session: in.ones.Session(), dimensions: dimensionsFor(min(groups[Row], groups[Column]))}
	if in.ids.Rows == 0 {
		return m, ErrEmpty
	}
	// A line has a point in the embedding, a copy in use, and a few group numbers.
	lineBytes := 2*4*m.dimensions + 20
	what := fmt.Sprintf("the groups of %d rows and %d columns", in.sizes[Row], in.sizes[Column])
	if err := m.session.Fit(what, float64(in.sizes[Row]+in.sizes[Column])*float64(lineBytes)); err != nil {
		return m, err
	}
	for _, a := range []Axis{Row, Column} {
		layout, err := adjacency.Plan(ctx, in.ones, adjacency.Shape{
			Sources: in.sizes[Row], Targets: in.sizes[Column], Links: in.ids.Rows,
			Reversed: a == Row, SumBytes: 4 * max(m.dimensions, groups[a.other()]),
		})
		if err != nil {
			return m, err
		}
		ones, err := layout.Build(ctx, in.ones)
		if err != nil {
			return m, err
		}
		m.axes[a] = axis{ones: ones, lines: in.sizes[a], groups: groups[a]}
		if err := m.axes[a].findNonEmpty(ctx, a); err != nil {
			return m, err
		}
	}
	in.ids.ReleaseBlocks()
	return m, nil
}

func (x *axis) findNonEmpty(ctx context.Context, a Axis) error {
	err := adjacency.Each(ctx, x.ones.TargetTotals(), func(totals adjacency.Segment[float64]) {
		for i, total := range totals.Values {
			if total > 0 {
				x.nonEmpty = append(x.nonEmpty, int32(totals.First+i))
			}
		}
	})
	switch {
	case err != nil:
		return err
	case len(x.nonEmpty) == 0:
		return ErrEmpty
	case len(x.nonEmpty) < x.groups:
		return fmt.Errorf("cannot make %d groups of %ss: only %d of them hold an entry", x.groups, a, len(x.nonEmpty))
	}
	return nil
}

func (m *matrix) ones() int64 { return m.axes[Row].ones.Links() }

func (m *matrix) release() {
	for _, x := range m.axes {
		x.ones.Release()
	}
}
