// Package column decides what each column of a table is, and reads its cells accordingly.
//
// [Decide] gives each column a [Verdict] from its name and its first cells. Package table calls it
// for every format, and docs/columns.md states its rules. A model keeps the verdicts as a [Schema].
package column

// A Role says what a column holds.
type Role string

// The roles.
const (
	Number   Role = "number"
	Category Role = "category"
	// Date is a date or a time. Its value is in days since 1970 or, for a time alone, in hours.
	Date Role = "date"
	Text Role = "text"
	// ID names rows or things, in digits or not, and is no feature unless it is asked for.
	ID Role = "id"
	// Nothing is a column without a value.
	Nothing Role = "nothing"
)

// IsQuantity reports whether methods use a column of this role as numbers.
func (r Role) IsQuantity() bool { return r == Number || r == Date }

// A Verdict is what was decided about a column.
type Verdict struct {
	Role Role
	// Reason says why, as a phrase in lower case.
	Reason   string
	Notation Notation
	// Numeric is set when the cells are numbers, as those of an id may be too.
	Numeric bool
	// Certain is set if the cells themselves, or an option, settle the decimal mark or the order of a date.
	Certain bool
	// Doubt is why the column cannot be read as a quantity until an option settles it.
	Doubt error
	// MixedUnits is a cell of a column that would be numeric if it kept to one unit.
	MixedUnits string
}

// Options overrule what the cells suggest.
type Options struct {
	// Decimal is "." or ",".
	Decimal string
	// Dates is the order of dates such as 03/04/2024.
	Dates DateOrder
	// Markers, unless nil, are the cells that mean "missing" in place of the usual ones.
	Markers []string
	// Semicolons says that semicolons separate the cells, as they do where decimal commas are usual.
	Semicolons bool
}

// A Schema records how a table's columns were read, so that new rows can be read alike.
type Schema []Spec

// A Spec is one column of a [Schema].
type Spec struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	Notation
}
