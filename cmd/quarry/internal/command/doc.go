// Package command holds quarry's commands. Each is one file, named for it, that registers itself
// with package frame. A long command keeps its figures in NAME_report.go.
package command
