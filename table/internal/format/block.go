package format

// A Block is a table.Block.
type Block struct {
	Len      int
	First    int64
	Gaps     []uint32
	Numbers  []float64
	Sparse   SparseRows
	Text     [][]string
	Original []Column
	// Typed holds the values of Reading.Typed, which a table.Block lacks.
	Typed []Column
	// File is the index of the file that all the rows are from.
	File int
}

// Records implements mr.Batch.
func (b *Block) Records() int { return b.Len }

// SparseRows is a table.SparseRows.
type SparseRows struct {
	Ends    []uint32
	Columns []uint32
	Values  []float64
}

// Reset removes the rows and keeps their memory.
func (s *SparseRows) Reset() { *s = SparseRows{s.Ends[:0], s.Columns[:0], s.Values[:0]} }

// A Kind is a table.Kind.
type Kind uint8

// The kinds of column, in the order of package table.
const (
	Text Kind = iota
	Int
	Float
	TextList
	Numeral
	Bool
	Time
)

// A Field is a table.Field.
type Field struct {
	Name string
	Kind Kind
}

// A Column is a table.Column.
type Column struct {
	Ints    []int64
	Floats  []float64
	Text    []string
	Ends    []uint32
	Missing []bool
}

// List returns row i of a column of lists.
func (c *Column) List(i int) []string {
	start, end := Span(c.Ends, i)
	return c.Text[start:end]
}

// IsMissing reports whether row i has no value.
func (c *Column) IsMissing(i int) bool { return i < len(c.Missing) && c.Missing[i] }

// Span returns the bounds of list i, among lists that are stored end to end.
func Span(ends []uint32, i int) (start, end uint32) {
	if i > 0 {
		start = ends[i-1]
	}
	return start, ends[i]
}
