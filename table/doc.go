// Package table turns files into datasets, and results into files.
//
// Algorithms take a [Data], which comes from files or from the caller's own slices.
// [Open] decides a table's format, columns and types from its first rows, and
// [Input.Read] gives the columns that a job needs, parsed by that job's own tasks.
// [OpenText] does the same for plain text.
//
// A [Result] is a typed table that can be printed or written in any format.
package table
