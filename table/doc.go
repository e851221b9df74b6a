// Package table turns files into datasets, and results into files.
//
// Algorithms take a [Data], which comes from files or from the caller's own slices.
// A [Result] is a typed table that can be printed or written in any format.
package table
