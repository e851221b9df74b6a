package learn

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

type encodePlan struct {
	Encoder Encoder
	Names   columnNames
	// Complete promises that no value is missing, which spares the search.
	Complete bool
}

var encodeJob = mr.Define("learn.encode", func(p encodePlan, blocks mr.Flow[table.Block]) mr.Flow[Rows] {
	l, err := p.Encoder.locate(p.Names)
	if err != nil {
		return mr.Fail[Rows](err)
	}
	c := newCodebook(&p.Encoder, l)
	return mr.MapPartitions(blocks, func(t *mr.Task, blocks mr.In[table.Block], out *mr.Out[Rows]) error {
		w := mr.Scratch[blockEncoder](t)
		w.task, w.named = t, map[int][]string{}
		w.codebook, w.complete, w.splitter = c, p.Complete, words.For(t, c.Words)
		defer w.splitter.Done(t)
		for block := range blocks.Records() {
			if block.Len == 0 {
				continue
			}
			if err := w.encode(&block); err != nil {
				return err
			}
			out.Emit(w.rows)
		}
		return nil
	})
})

// A codebook is an encoder with the tables that look its values up. Tasks share it.
type codebook struct {
	*Encoder
	layout
	classes, columns, vocabulary *intern.Table
	levels                       []*intern.Table
	// classKeys and levelKeys find values that are spelt in another way.
	classKeys spellings
	levelKeys []spellings
	// indicated holds the position among the numbers of each category that is OfNumber.
	indicated []int
}

func newCodebook(e *Encoder, l layout) *codebook {
	c := &codebook{Encoder: e, layout: l, classes: indexOf(e.Classes), columns: indexOf(columnKeys(nil, e.Columns)), vocabulary: indexOf(e.Vocabulary)}
	for _, category := range e.Categories {
		if category.OfNumber {
			c.indicated = append(c.indicated, slices.Index(e.Numbers, category.Name))
			continue
		}
		c.levels, c.levelKeys = append(c.levels, indexOf(category.Levels)), append(c.levelKeys, e.spellingsOf(category.Levels))
	}
	c.classKeys = e.spellingsOf(e.Classes)
	return c
}

func indexOf(keys []string) *intern.Table {
	index := new(intern.Table)
	index.Add(make([]uint32, len(keys)), keys)
	return index
}

// A blockEncoder encodes blocks, with one task's buffers.
type blockEncoder struct {
	*codebook
	complete bool
	splitter *words.Splitter
	block    *table.Block
	rows     Rows
	task     *mr.Task
	// named holds, by category, the unseen values that this partition has reported.
	named map[int][]string

	numbers, scaled []float64
	keys            []string
	ids             []uint32
	levelIDs        [][]uint32
}

func (w *blockEncoder) encode(block *table.Block) error {
	r := &w.rows
	w.block = block
	r.Block = table.Block{Len: block.Len, First: block.First, Gaps: block.Gaps, Original: block.Original, Sparse: emptied(r.Sparse)}
	r.Incomplete, r.Unseen = r.Incomplete[:0], 0
	w.encodeNumbers()
	if !w.onlyNumbers() {
		w.findLevels()
		for i := range block.Len {
			if w.Sparse {
				w.encodeSparse(i)
			}
			w.encodeWords(i, w.encodeLevels(i))
			r.Sparse.Ends = append(r.Sparse.Ends, uint32(len(r.Sparse.Columns)))
		}
	}
	if w.DenseWidth() > 0 {
		r.Numbers = w.Scaling.Apply(&w.scaled, r.Numbers)
	}
	r.Weights = w.column(r.Weights[:0], w.weight)
	if i := slices.IndexFunc(r.Weights, func(weight float64) bool { return weight < 0 }); i >= 0 {
		return fmt.Errorf("row %d: the weight %v is negative", block.Row(i), r.Weights[i])
	}
	return w.encodeLabels()
}

func (w *blockEncoder) markIncomplete(i int) {
	if len(w.rows.Incomplete) == 0 {
		w.rows.Incomplete = append(w.rows.Incomplete, make([]bool, w.rows.Len)...)
	}
	w.rows.Incomplete[i] = true
}

func (w *blockEncoder) encodeNumbers() {
	if w.Sparse {
		w.rows.Numbers = kernel.Resize(&w.numbers, w.block.Len*w.DenseWidth())
		clear(w.rows.Numbers)
		return
	}
	numbers := w.allNumbers(&w.numbers, w.block)
	if !w.complete && math.IsNaN(floats.Sum(numbers)) {
		numbers = append(w.numbers[:0], numbers...)
		for i := range w.block.Len {
			w.fillNumbers(i, numbers[i*len(w.Numbers):][:len(w.Numbers)])
		}
		w.numbers = numbers
	}
	w.rows.Numbers = numbers
}

func (w *blockEncoder) add(feature int, value float64) {
	s := &w.rows.Sparse
	s.Columns, s.Values = append(s.Columns, uint32(feature)), append(s.Values, value)
}

func (w *blockEncoder) encodeSparse(i int) {
	columns, values := w.block.Sparse.Row(i)
	w.keys = columnKeys(w.keys[:0], columns)
	w.columns.Find(kernel.Resize(&w.ids, len(columns)), w.keys)
	for k, id := range w.ids {
		switch x := values[k]; {
		case id == intern.Absent:
			w.rows.Unseen++
		case math.IsNaN(x):
			w.markIncomplete(i)
		case w.Filled:
			w.rows.Numbers[i*len(w.Columns)+int(id)] = x
		case len(w.Scaling.Factor) > 0:
			w.add(int(id), x*w.Scaling.Factor[id])
		default:
			w.add(int(id), x)
		}
	}
}

func (w *blockEncoder) findLevels() {
	if w.levelIDs == nil {
		w.levelIDs = make([][]uint32, len(w.levels))
	}
	for j, levels := range w.levels {
		levels.Find(kernel.Resize(&w.levelIDs[j], w.block.Len), w.block.Text[w.text[j]])
		w.levelKeys[j].findRest(w.levelIDs[j], w.block.Text[w.text[j]])
	}
}

// encodeLevels adds a row's indicators, and returns the position of the feature after them.
func (w *blockEncoder) encodeLevels(i int) int {
	first := w.NumberWidth()
	for j := range w.Categories {
		category := &w.Categories[j]
		skipped := len(category.Levels) - len(category.indicated())
		switch id := w.levelOf(i, j); {
		case id == intern.Absent:
			w.encodeUnseen(i, j, first)
		case int(id) >= skipped:
			w.add(first+int(id)-skipped, 1)
		}
		first += len(category.indicated())
	}
	return first
}

func (w *blockEncoder) encodeWords(i, first int) {
	if w.Document == "" {
		return
	}
	document := w.block.Text[w.text[len(w.levels)]][i]
	if document == "" && (!w.Fills || len(w.Numbers)+len(w.levels) == 0) {
		w.markIncomplete(i)
	}
	w.keys = w.splitter.Append(w.keys[:0], document)
	ids := kernel.Resize(&w.ids, len(w.keys))
	w.vocabulary.Find(ids, w.keys)
	slices.Sort(ids)
	known, _ := slices.BinarySearch(ids, intern.Absent)
	w.rows.Unseen += int64(len(ids) - known)
	s := &w.rows.Sparse
	start := len(s.Values)
	for k, id := range ids[:known] {
		if k > 0 && id == ids[k-1] {
			s.Values[len(s.Values)-1]++
		} else {
			w.add(first+int(id), 1)
		}
	}
	if values := s.Values[start:]; len(w.IDF) > 0 && len(values) > 0 {
		for k, feature := range s.Columns[start:] {
			values[k] *= w.IDF[int(feature)-first]
		}
		floats.Scale(1/math.Sqrt(floats.Dot(values, values)), values)
	}
}

// column appends one of the block's numeric columns, unless it is absent.
func (w *blockEncoder) column(to []float64, at int) []float64 {
	for i := at; at != absent && i < len(w.block.Numbers); i += w.width {
		to = append(to, w.block.Numbers[i])
	}
	return to
}

func (w *blockEncoder) encodeLabels() error {
	t := &w.rows.Truth
	t.Classes, t.Strangers, t.Values = t.Classes[:0], t.Strangers[:0], w.column(t.Values[:0], w.value)
	if w.label == absent {
		return nil
	}
	labels := w.block.Text[w.label]
	if w.Regress {
		for i, label := range labels {
			value, err := strconv.ParseFloat(label, 64)
			if label == "" {
				value = math.NaN()
			} else if err != nil || !number.IsFinite(value) {
				return fmt.Errorf("row %d: the label %q is not a number", w.block.Row(i), label)
			}
			t.Values = append(t.Values, value)
		}
		return nil
	}
	w.classes.Find(kernel.Resize(&w.ids, len(labels)), labels)
	w.classKeys.findRest(w.ids, labels)
	classes := kernel.Resize(&t.Classes, len(labels))
	for i, id := range w.ids {
		classes[i] = int32(id)
		if labels[i] == "" {
			classes[i] = NoClass
		} else if id == intern.Absent {
			classes[i] = int32(len(w.Classes) + len(t.Strangers))
			t.Strangers = append(t.Strangers, labels[i])
		}
	}
	return nil
}
