// Package regress predicts a number from the features of a row, by least squares:
// with one fit for all rows, or with a local one around each query.
//
// Each method takes [learn.Examples] and returns a [learn.Model], which package learn can score and apply.
package regress
