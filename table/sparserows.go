package table

// AppendRow appends a copy of another's row i. One that has no rows gives an empty row.
func (s *SparseRows) AppendRow(from *SparseRows, i int) {
	if len(from.Ends) > 0 {
		columns, values := from.Row(i)
		s.Columns, s.Values = append(s.Columns, columns...), append(s.Values, values...)
	}
	s.Ends = append(s.Ends, uint32(len(s.Values)))
}

// Fill writes out the rows from the first on, with their zeros and without their columns from width on, until dense is full.
func (s *SparseRows) Fill(dense []float64, first, width int) {
	clear(dense)
	for i := 0; i*width < len(dense); i++ {
		columns, values := s.Row(first + i)
		for k, column := range columns {
			if int(column) < width {
				dense[i*width+int(column)] = values[k]
			}
		}
	}
}
