// Package sparse holds vectors and matrices that store only their non-zero cells.
//
// They implement gonum's [mat.Vector] and [mat.Matrix], and gonum's types are their dense
// counterparts: an operand may be either. As in gonum, an index out of range or a mismatch
// of shapes is a fault in the program, and panics with one of gonum's errors.
//
// Slice, Row, Column, T and Transpose return views, through which changes show both ways.
// Arithmetic returns new values. A cell that is not stored counts as an exact zero, so it
// stays zero even when multiplied by an infinity or NaN. Any number of goroutines may read
// a value while none changes it.
package sparse
