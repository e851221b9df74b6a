package learn

import (
	"context"
	"math"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// The session counters of the unknown values and of the incomplete rows, among the rows that [Table] has given.
const (
	UnseenCounter     = "learn.unseen"
	IncompleteCounter = "learn.incomplete"
)

// A Model predicts the label of a table's rows.
type Model interface {
	// Features returns the encoder that the model was fitted with.
	Features() *Encoder
	// Predict gives predictions for all the rows, in order.
	Predict(ctx context.Context, data table.Data) (mr.Dataset[Predictions], error)
}

// Predictions are a model's answers for a block of rows.
type Predictions struct {
	Len int
	// First and Gaps number the rows, as in a [table.Block].
	First    int64
	Gaps     []uint32
	Original []table.Column
	Truth    Truth
	// Incomplete and Unseen are those of the [Rows]. An incomplete row's answers mean nothing.
	Incomplete []bool
	Unseen     int64

	// Values holds a regression's answers.
	Values []float64
	// Classes holds a classifier's answers, as positions in [Encoder.Classes].
	Classes []int32
	// Probabilities holds one for each class, row after row.
	Probabilities []float64
	// Scores ranks the rows by how much they favour the second of two classes, for the AUC.
	// Unlike a probability it need not round to 1. It is empty for any other number of classes.
	Scores []float64
}

// Records implements mr.Batch.
func (p *Predictions) Records() int { return p.Len }

// Row returns the number of row i.
func (p *Predictions) Row(i int) int64 { return (&table.Block{First: p.First, Gaps: p.Gaps}).Row(i) }

// Reset takes over what the rows carry, and sizes the slices for answers among so many classes, or for values if there are none.
func (p *Predictions) Reset(rows *Rows, classes int) {
	p.Len, p.Original, p.Truth, p.Incomplete, p.Unseen = rows.Len, rows.Original, rows.Truth, rows.Incomplete, rows.Unseen
	p.First, p.Gaps = rows.First, rows.Gaps
	if classes == 0 {
		kernel.Resize(&p.Values, p.Len)
		return
	}
	kernel.Resize(&p.Classes, p.Len)
	kernel.Resize(&p.Probabilities, p.Len*classes)
	if classes == 2 {
		kernel.Resize(&p.Scores, p.Len)
	}
}

// Decide fills in Classes and Scores from Probabilities, which may still hold anything that
// ranks a row's classes. A tie goes to the first class.
func (p *Predictions) Decide() {
	classes := len(p.Probabilities) / max(1, p.Len)
	for i := range p.Len {
		row, best := p.Probabilities[i*classes:][:classes], 0
		for c, x := range row {
			if x > row[best] {
				best = c
			}
		}
		p.Classes[i] = int32(best)
		if classes == 2 {
			p.Scores[i] = row[1] - row[0]
		}
	}
}

// Softmax is [Predictions.Decide] for when Probabilities holds their logarithms, up to
// a constant in each row. It leaves the probabilities there.
func (p *Predictions) Softmax() {
	p.Decide()
	classes := len(p.Probabilities) / max(1, p.Len)
	for i, best := range p.Classes {
		row := p.Probabilities[i*classes:][:classes]
		top := row[best]
		for c := range row {
			row[c] -= top
		}
	}
	kernel.Exp(p.Probabilities, p.Probabilities)
	p.Normalise()
}

// Normalise scales each row of Probabilities to add up to 1.
func (p *Predictions) Normalise() {
	for row := range slices.Chunk(p.Probabilities, max(1, len(p.Probabilities)/max(1, p.Len))) {
		total := 0.0
		for _, x := range row {
			total += x
		}
		for c := range row {
			row[c] /= total
		}
	}
}

// PredictBlocks is the job of a model that answers a block of rows by itself. Fill is given predictions that have been reset.
func PredictBlocks(rows mr.Flow[Rows], classes int, fill func(t *mr.Task, rows *Rows, p *Predictions)) mr.Flow[Predictions] {
	return mr.MapBlocks(rows, func(t *mr.Task, blocks []Rows, out *mr.Out[Predictions]) error {
		p := mr.Scratch[Predictions](t)
		for i := range blocks {
			p.Reset(&blocks[i], classes)
			fill(t, &blocks[i], p)
			out.Emit(*p)
		}
		return nil
	})
}

// Table returns the rows of the data as they stand, if it holds them, with the columns prediction and p_CLASS.
func Table(ctx context.Context, m Model, data table.Data) (table.Result, error) {
	predictions, err := m.Predict(ctx, data)
	if err != nil {
		return table.Result{}, err
	}
	return tableOf(predictions, m.Features().Classes, data.Original), nil
}

func tableOf(predictions mr.Dataset[Predictions], classes []string, original []table.Field) table.Result {
	prediction := table.Field{Name: "prediction", Kind: table.Text}
	if len(classes) == 0 {
		prediction.Kind = table.Float
	}
	fields := append(slices.Clone(original), prediction)
	for _, class := range classes {
		fields = append(fields, table.Field{Name: "p_" + class, Kind: table.Float})
	}
	return table.Result{Fields: fields, Batches: tableJob.Apply(predictions, classes)}
}

var tableJob = mr.Define("learn.table", func(classes []string, in mr.Flow[Predictions]) mr.Flow[table.Batch] {
	type buffers struct {
		columns []table.Column
		names   []string
		byClass []float64
	}
	return mr.MapBlocks(in, func(t *mr.Task, blocks []Predictions, out *mr.Out[table.Batch]) error {
		b := mr.Scratch[buffers](t)
		for _, p := range blocks {
			t.Count(UnseenCounter, p.Unseen)
			for _, incomplete := range p.Incomplete {
				if incomplete {
					t.Count(IncompleteCounter, 1)
				}
			}
			b.names = b.names[:0]
			for _, class := range p.Classes {
				b.names = append(b.names, classes[class])
			}
			b.columns = append(append(b.columns[:0], p.Original...), table.Column{Text: b.names, Floats: p.Values, Missing: p.Incomplete})
			byClass := kernel.Dense(kernel.Resize(&b.byClass, len(p.Probabilities)), len(classes), p.Len)
			kernel.Transpose(byClass, kernel.Dense(p.Probabilities, p.Len, len(classes)))
			for c := range classes {
				b.columns = append(b.columns, table.Column{Floats: byClass.Row(c), Missing: p.Incomplete})
			}
			out.Emit(table.Batch{Len: p.Len, Columns: b.columns})
		}
		return nil
	})
})

// scored reports whether row i has both an answer and a label.
func (p *Predictions) scored(i int) bool {
	switch {
	case len(p.Incomplete) > 0 && p.Incomplete[i]:
		return false
	case len(p.Values) > 0:
		return len(p.Truth.Values) > 0 && !math.IsNaN(p.Truth.Values[i])
	}
	return len(p.Truth.Classes) > 0 && p.Truth.Classes[i] != NoClass
}
