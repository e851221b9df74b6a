package format

import (
	"math"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/table/column"
)

// NumericSample is how many cells a numeric column keeps in its Sample.
const NumericSample = column.NumericSample

// ColumnStats counts what the first cells of a column hold.
type ColumnStats = column.Evidence

// InferTypes gives columns their statistics, from which package table has their roles decided.
func InferTypes(columns []InputColumn, stats []ColumnStats) {
	for i := range columns {
		c, s := &columns[i], &stats[i]
		c.Evidence, c.Numeric = *s, s.Numeric()
		if s.OnlyNumbers() && s.Exact() && !c.RowNames {
			c.Kind = Numeral
		}
	}
}

// InferFromSamples is InferTypes for columns whose Sample holds all of the first rows.
func InferFromSamples(columns []InputColumn) {
	stats := make([]ColumnStats, len(columns))
	for i, c := range columns {
		stats[i] = column.EvidenceOf(c.Sample)
	}
	InferTypes(columns, stats)
}

// IsStrayText reports whether a numeral is neither a number nor missing.
func IsStrayText(cell string, x float64) bool {
	return math.IsNaN(x) && !number.IsMissing(cell) && !column.IsPlaceholder(cell)
}
