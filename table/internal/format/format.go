// Package format is the contract between package table and the packages of its input formats,
// with the parts that those have in common.
//
// A format is a package that exports one [Format], and an entry in the list in table/formats.go.
// It works in two steps:
//
//   - On the driver, Format.Open looks at the start of the files, describes the columns in an
//     [Input], and returns a [Reader]. [SampleLines] gives it the first rows, [ColumnStats] or
//     [TypedSample] infers types from them, and [ColumnMatcher] matches the columns of several files.
//   - The Reader returns a dataset whose tasks parse their share of the files into a [Builder], which
//     applies the rules for missing values and bad rows. If the records are lines,
//     [DefineLineParser] supplies all of that job but the parsing of one chunk of text.
//
// Package libsvm is the shortest example of a text format, and package parquet is a binary one.
//
// Package table declares its own Block, Request, Field and so on, so that its documentation is
// complete, and converts them to and from those here. Their fields are explained there.
package format

import (
	"context"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
)

// A Format is one kind of file that holds a table.
type Format struct {
	// Names are what Options.Format and a file's extension may say. The first is the one reported.
	Names []string
	// Magic starts every file of a binary format. It is empty for text.
	Magic string
	// Recognise reports whether the start of some text is surely of this format. It may be nil.
	Recognise func(start []byte) bool
	// Open sets in.Columns and in.Layout. A text format also moves each file's start past any header.
	Open func(ctx context.Context, in *Input) (Reader, error)
}

// A Reader returns the rows that a reading asks for. It may be called any number of times.
type Reader func(ctx context.Context, r Reading) (Rows, error)

// Rows is what a [Reader] returns.
type Rows struct {
	Blocks mr.Dataset[Block]
	// SparseWidth is one more than the highest column, if the sparse numbers were asked for.
	SparseWidth int
}

// A Request is a table.Request.
type Request struct {
	Numbers, Text, Labels []int
	Sparse                bool
	KeepMissing           bool
	Original              bool
	Unnumbered            bool
	Optional              []int
	StopAtMissing         bool
	Lenient               bool
}

// Columns returns the indices of all the columns that the request names.
func (r *Request) Columns() []int { return slices.Concat(r.Numbers, r.Text, r.Labels) }

// A Reading is a request with what tasks need to know in order to meet it.
type Reading struct {
	Request
	ID          int64             // keeps its counters apart from those of other readings
	Names       []string          // of all the columns
	Styles      []column.Notation // of all the columns
	Numeric     []bool            // of all the columns
	Fields      []Field           // of Block.Original
	Typed       []TypedColumn     // of Block.Typed
	SkipBadRows bool
	// Partial is set if some optional columns are read elsewhere, so that a row may have a value although it has none here.
	Partial bool
}
