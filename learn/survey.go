package learn

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// MaxClasses is the most classes that a label may have.
const MaxClasses = 10_000

// ErrTooManyClasses is the error for a label that is more likely a measurement or an identifier.
var ErrTooManyClasses = fmt.Errorf("the label has more than %d different values, too many for classes", MaxClasses)

type surveyPlan struct {
	Partial Encoder
	Names   columnNames
	// ByClass makes a group of each class, and counts every use of a word.
	// Otherwise all rows are one group, and a word counts once in a row.
	ByClass bool
	// Moments keeps the means and deviations of the numbers.
	Moments bool
	Budget  float64
}

// surveySums are what a survey adds up.
type surveySums struct {
	rows      int64
	classes   intern.Table
	classRows []int64
	numbers   []moments.Moments
	// partial holds, by group and column, the values of the rows that lack a number, which numbers does not count.
	partial    [][]moments.Spread
	columns    groupTable[moments.Spread]
	fractional bool
	levels     []counts
	words      counts
	// lastRow holds the last row that had each word.
	lastRow []int64
	// refused is the memory that a merge would have needed. The tables are then dropped.
	refused float64
}

var surveyJob = mr.Define("learn.survey", func(p surveyPlan, blocks mr.Flow[table.Block]) mr.Flow[surveySums] {
	l, err := p.Partial.locate(p.Names)
	if err != nil {
		return mr.Fail[surveySums](err)
	}
	var refusal atomic.Pointer[error] // of a merge, which the process's tasks need not read on to meet
	return mr.Aggregate(blocks, mr.Aggregator[table.Block, surveySums]{
		Zero: func() surveySums { return surveySums{levels: make([]counts, len(p.Partial.Categories))} },
		Add: func(t *mr.Task, sum *surveySums, blocks []table.Block) {
			if err := refusal.Load(); err != nil {
				t.Fail(*err)
			}
			s := mr.Scratch[surveyor](t)
			s.surveyPlan, s.layout, s.sum, s.splitter = &p, &l, sum, words.For(t, p.Partial.Words)
			defer s.splitter.Done(t)
			for i := range blocks {
				t.Fail(s.add(&blocks[i]))
			}
		},
		Merge: func(sum, later *surveySums) {
			sum.mergeWithin(p.Budget, later, p.ByClass)
			if err := sum.checkBudget(p.Budget); err != nil {
				refusal.Store(&err)
			}
		},
		Exact: !p.Moments || len(l.numbers) == 0 && !p.Partial.Sparse,
	})
})

// A surveyor adds blocks to a sum, with one task's buffers.
type surveyor struct {
	*surveyPlan
	*layout
	sum      *surveySums
	splitter *words.Splitter

	groups, ids []uint32
	keys        []string
	grouped     [][]float64
	complete    []float64
	moments     moments.Scratch
}

func (s *surveyor) add(block *table.Block) error {
	f := s.sum
	groups := kernel.Resize(&s.groups, block.Len)
	if !s.Partial.Regress {
		f.classRows = countClasses(&f.classes, f.classRows, groups, block.Text[s.label])
		if f.classes.Len() > MaxClasses {
			return ErrTooManyClasses
		}
	}
	if !s.ByClass {
		clear(groups)
	}
	if s.Moments && len(s.numbers) > 0 {
		s.addNumbers(block)
	}
	for j := range f.levels {
		ids := f.levels[j].number(&s.ids, block.Text[s.text[j]])
		for i, group := range groups {
			f.levels[j].count(group, ids[i:i+1])
		}
	}
	if s.Partial.Sparse {
		s.addSparse(block)
	}
	if s.Partial.Document != "" {
		s.addWords(block.Text[s.text[len(f.levels)]])
	}
	f.rows += int64(block.Len)
	return f.checkBudget(s.Budget)
}

// countClasses sets ids to the numbers of the labels, and adds them to each class's rows.
func countClasses(classes *intern.Table, rows []int64, ids []uint32, labels []string) []int64 {
	classes.Add(ids, labels)
	rows = codec.Extended(rows, classes.Len())
	for _, id := range ids {
		rows[id]++
	}
	return rows
}

func (s *surveyor) addNumbers(block *table.Block) {
	groups, o := 1, moments.Options{Width: len(s.numbers)}
	if s.ByClass {
		groups = s.sum.classes.Len()
	}
	s.grouped, s.sum.numbers = codec.Extended(s.grouped, groups), codec.Extended(s.sum.numbers, groups)
	if !s.ByClass {
		s.sum.numbers[0].Add(s.completeRows(0, s.allNumbers(&s.grouped[0], block)), o, &s.moments)
		return
	}
	for i, g := range s.groups {
		s.grouped[g] = s.appendNumbers(s.grouped[g], block, i)
	}
	for g := range groups {
		s.sum.numbers[g].Add(s.completeRows(g, s.grouped[g]), o, &s.moments)
		s.grouped[g] = s.grouped[g][:0]
	}
}

func (s *surveyor) addSparse(block *table.Block) {
	for i, g := range s.groups {
		columns, values := block.Sparse.Row(i)
		s.keys = columnKeys(s.keys[:0], columns)
		ids := s.sum.columns.number(&s.ids, s.keys)
		cells := s.sum.columns.group(int(g))
		for k, id := range ids {
			if !s.Moments {
				cells[id].Count++
				continue
			}
			x := values[k]
			cells[id].Add(1, x)
			s.sum.fractional = s.sum.fractional || x < 0 || x != math.Trunc(x)
		}
	}
}

func (s *surveyor) addWords(documents []string) {
	f := s.sum
	for i, document := range documents {
		for piece := range s.splitter.Pieces(document) {
			s.keys = s.splitter.Append(s.keys[:0], piece)
			ids := f.words.number(&s.ids, s.keys)
			if !s.ByClass {
				ids = f.newInRow(ids, f.rows+int64(i)+1)
			}
			f.words.count(s.groups[i], ids)
			if len(piece) < len(document) && f.need() > s.Budget {
				return
			}
		}
	}
}

// newInRow keeps the words that a row has not had yet.
func (f *surveySums) newInRow(ids []uint32, row int64) []uint32 {
	f.lastRow = codec.Extended(f.lastRow, f.words.keys.Len())
	fresh := ids[:0]
	for _, id := range ids {
		if f.lastRow[id] != row {
			f.lastRow[id] = row
			fresh = append(fresh, id)
		}
	}
	return fresh
}

func (f *surveySums) need() float64 {
	need := f.columns.need() + f.words.need()
	for j := range f.levels {
		need += 2.5 * f.levels[j].need() // These are summed by partition, so more copies wait to be merged.
	}
	return max(need, f.refused)
}

func (f *surveySums) checkBudget(budget float64) error {
	if need := f.need(); need > budget {
		return &mr.MemoryError{What: "the counts of the features' values so far", Need: need, Budget: budget}
	}
	return nil
}

// mergeWithin merges unless a sum has passed the budget. A merge cannot fail, so it leaves that for checkBudget to find.
func (f *surveySums) mergeWithin(budget float64, later *surveySums, byClass bool) {
	if need := max(f.need(), later.need()); need > budget {
		*f = surveySums{refused: need}
		return
	}
	f.merge(later, byClass)
}

func (f *surveySums) merge(later *surveySums, byClass bool) {
	f.rows += later.rows
	f.fractional = f.fractional || later.fractional
	groups := make([]uint32, later.classes.Len())
	f.classes.Add(groups, keysOf(&later.classes))
	f.classRows = codec.Extended(f.classRows, f.classes.Len())
	for id, rows := range later.classRows {
		f.classRows[groups[id]] += rows
	}
	if !byClass {
		groups = []uint32{0}
	}
	for g := range later.numbers {
		f.numbers = codec.Extended(f.numbers, int(groups[g])+1)
		f.numbers[groups[g]].Merge(&later.numbers[g])
	}
	for g, spreads := range later.partial {
		for j, spread := range spreads {
			f.partialOf(int(groups[g]), len(spreads))[j].Merge(spread)
		}
	}
	for j := range f.levels {
		f.levels[j].merge(&later.levels[j], groups)
	}
	f.words.merge(&later.words, groups)
	ids := f.columns.adopt(&later.columns)
	for g, cells := range later.columns.cells {
		sums := f.columns.group(int(groups[g]))
		for k, cell := range cells {
			sums[ids[k]].Merge(cell)
		}
	}
}
