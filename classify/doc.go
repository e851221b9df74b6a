// Package classify predicts a class from the features of a row.
//
// Each method takes [learn.Examples] and returns a [learn.Model], which package learn
// can score and apply, and package model can save.
package classify
