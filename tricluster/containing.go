package tricluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/tricluster/internal/listing"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// A Member is a value that a tricluster can contain.
type Member struct {
	// Column is the name of its column or of that column's set, such as "extent". If it is empty, any column will do.
	Column string
	Value  string
}

// Axes returns the positions, among some columns, that the member's Column names.
func (m Member) Axes(columns []string) (axes []int) {
	if axis := slices.Index(columns, m.Column); axis >= 0 && m.Column != "" {
		return []int{axis}
	}
	for axis := range columns {
		if m.Column == "" || m.Column == listing.SetName(axis, len(columns)) {
			axes = append(axes, axis)
		}
	}
	return axes
}

// findRequired looks up the members of [Options.Containing].
func (r *Result) findRequired(ctx context.Context) error {
	for _, m := range r.options.Containing {
		axes := m.Axes(r.Columns)
		if len(axes) == 0 {
			return fmt.Errorf("there is no column %q to contain %q", m.Column, m.Value)
		}
		var members []relation.Member
		for _, axis := range axes {
			ids, err := r.input.IDs(ctx, axis, []string{m.Value})
			if err != nil {
				return err
			}
			if id, found := ids[m.Value]; found {
				members = append(members, relation.Member{Axis: axis, ID: id})
			}
		}
		if len(members) == 0 {
			r.Absent = append(r.Absent, m)
		}
		r.required = append(r.required, members)
	}
	return nil
}
