package format

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// An Input is the files of one table, and what their format has found out about them.
type Input struct {
	// These are given to the format.
	Session *mr.Session
	Options Options
	Source  *split.Source

	// The format sets the rest.
	Columns []InputColumn
	// Layout describes the format for the report, as in "comma-separated, with a header".
	Layout string
	// Sparse is set if the table's numbers are sparse, and so not among the columns.
	Sparse bool
	// Undirected and Bipartite are set if the files say that their rows are the edges of such a graph.
	Undirected, Bipartite bool
	// Nodes is set if the files say that their graph has the nodes 1 to Nodes.
	Nodes int
	// ListColumns hold lists that are not vectors. As a cell, each is a JSON array.
	ListColumns []ListColumn
	// Semicolons is set if they separate the cells.
	Semicolons bool
	// FirstRows is set if the files state their lengths. It holds the number of each
	// file's first row, and then one more than the last row's.
	FirstRows []int64
	// Notes say what was assumed or left out, and Warnings what is in doubt.
	Notes, Warnings []string
	// IDWarning is a doubt about the header that matters only if one of IDColumns is read as ids.
	IDWarning string
	IDColumns []int
}

// Options are those of table.Options that concern a format. They have been checked.
type Options struct {
	Format, Delimiter, Decimal string
	Quotes, LastRow            string
	Header                     Header
	SkipLines                  int
	KeepSpaces                 bool
	Sheet                      string
	Tuples                     bool
	Named                      []string
	SplitBytes                 int64
}

// A Header is a table.Header.
type Header uint8

// The choices for [Options.Header].
const (
	DetectHeader Header = iota
	WithHeader
	NoHeader
)

// An InputColumn is a table.InputColumn, with what is needed to read its cells.
type InputColumn struct {
	Name     string
	Numeric  bool
	RowNames bool
	Sample   []string

	// List names the column of lists, if this is one of their members.
	List string
	// Evidence is empty if the format declares its types.
	Evidence ColumnStats
	// Numbers is set if the column is stored as numbers, and Typed if the format has a null of its own.
	Numbers, Typed bool
	// Empty is set if the column is known to have no value in any row.
	Empty bool
	// Kind is the column's type in Block.Original.
	Kind Kind
}

// ErrNoRows is table.ErrNoRows.
var ErrNoRows = errors.New("there are no rows to read")

// Name stands for all the files in a message.
func (in *Input) Name() string {
	files := in.Source.Files
	switch len(files) {
	case 1:
		return files[0].Name
	case 2:
		return files[0].Name + " and " + files[1].Name
	default:
		return files[0].Name + " and " + message.Counted(int64(len(files)-1), "more file")
	}
}

// ColumnNames returns the name of each column.
func (in *Input) ColumnNames() []string {
	names := make([]string, len(in.Columns))
	for i, c := range in.Columns {
		names[i] = c.Name
	}
	return names
}

// Warnf adds a warning.
func (in *Input) Warnf(text string, args ...any) {
	in.Warnings = append(in.Warnings, fmt.Sprintf(text, args...))
}

// Extension returns the extension that comes before any for compression, without its dot.
func Extension(name string) string {
	name = strings.ToLower(name)
	for _, suffix := range [...]string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return strings.TrimPrefix(path.Ext(name), ".")
}

// A ListColumn is a column of lists.
type ListColumn struct {
	Column int
	// List names the list. The fields of a list of structures share it.
	List string
	// Key, if set, says that the members are objects, and that the column is this field of theirs.
	Key string
}
