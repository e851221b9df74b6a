package format

// keepGood removes the other rows in place, and records the numbers of those that stay.
func (b *Block) keepGood(states []rowState, fields []Field) {
	for row, state := range states {
		if state == goodRow {
			b.Gaps = append(b.Gaps, uint32(row))
		}
	}
	b.Numbers = keepRows(b.Numbers, b.Len, b.Gaps)
	for i := range b.Text {
		b.Text[i] = keepRows(b.Text[i], b.Len, b.Gaps)
	}
	s := &b.Sparse
	s.Columns = keepLists(s.Columns, s.Ends, b.Gaps)
	s.Values = keepLists(s.Values, s.Ends, b.Gaps)
	s.Ends = keepEnds(s.Ends, b.Gaps)
	for i, field := range fields {
		b.Original[i].keep(b.Len, b.Gaps, field.Kind == TextList)
	}
	for i := range b.Typed {
		b.Typed[i].keep(b.Len, b.Gaps, len(b.Typed[i].Ends) > 0)
	}
	b.Len = len(b.Gaps)
}

// keep keeps some of a column's n rows.
func (c *Column) keep(n int, kept []uint32, isList bool) {
	if isList {
		c.Text = keepLists(c.Text, c.Ends, kept)
		c.Ends = keepEnds(c.Ends, kept)
	} else {
		c.Text = keepRows(c.Text, n, kept)
	}
	c.Ints = keepRows(c.Ints, n, kept)
	c.Floats = keepRows(c.Floats, n, kept)
	c.Missing = keepRows(c.Missing, n, kept)
}

// keepRows keeps some of n rows of equal width.
func keepRows[T any](values []T, n int, kept []uint32) []T {
	width := len(values) / n
	switch width {
	case 0:
		return values
	case 1:
		for to, from := range kept {
			values[to] = values[from]
		}
		return values[:len(kept)]
	default:
		for to, from := range kept {
			copy(values[to*width:][:width], values[int(from)*width:])
		}
		return values[:len(kept)*width]
	}
}

func keepLists[T any](values []T, ends, kept []uint32) []T {
	if len(ends) == 0 {
		return values
	}
	n := 0
	for _, row := range kept {
		start, end := Span(ends, int(row))
		n += copy(values[n:], values[start:end])
	}
	return values[:n]
}

func keepEnds(ends, kept []uint32) []uint32 {
	if len(ends) == 0 {
		return ends
	}
	for row := len(ends) - 1; row > 0; row-- {
		ends[row] -= ends[row-1]
	}
	var end uint32
	for to, from := range kept {
		end += ends[from]
		ends[to] = end
	}
	return ends[:len(kept)]
}
