package main

import (
	"context"
	"slices"

	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A trial is one run of a job.
type trial struct {
	ctx     context.Context
	session *mr.Session
	files   []string
}

func (t trial) open(file int, options table.Options) *table.Input {
	return must(table.Open(t.ctx, t.session, t.files[file:file+1], options))
}

// points reads the numeric columns.
func (t trial) points(file int) table.Data {
	in := t.open(file, table.Options{})
	return must(in.Read(t.ctx, table.Request{Numbers: in.NumericColumns(), Unnumbered: true}))
}

// centres fetches the second file's points.
func (t trial) centres() (rows [][]float64) {
	data := t.points(1)
	for _, block := range must(data.Blocks.Collect(t.ctx)) {
		rows = slices.AppendSeq(rows, slices.Chunk(block.Numbers, data.Width))
	}
	return rows
}

// ids reads some columns as text.
func (t trial) ids(header table.Header, columns ...int) table.Data {
	return must(t.open(0, table.Options{Header: header}).Read(t.ctx, table.Request{Text: columns, Unnumbered: true}))
}

func (t trial) pairs() table.Data { return t.ids(table.DetectHeader, 0, 1) }

// examples reads the numeric columns, of which the last is the label.
func (t trial) examples(regress bool) learn.Examples {
	in := t.open(0, table.Options{})
	numeric := in.NumericColumns()
	features, label := numeric[:len(numeric)-1], numeric[len(numeric)-1]
	request := learn.WithLabel(table.Request{Numbers: features, Unnumbered: true}, label, regress)
	return learn.Examples{Data: must(in.Read(t.ctx, request)), Label: in.Columns()[label].Name}
}

func (t trial) openText() *table.TextInput {
	return must(table.OpenText(t.ctx, t.session, t.files[:1], table.Options{}))
}

func (t trial) documents() table.Data {
	return must(t.openText().Documents(t.ctx, table.DocumentOptions{Unnumbered: true}))
}

func (t trial) chunks() mr.Dataset[table.Chunk] { return must(t.openText().Chunks(t.ctx, false)) }
