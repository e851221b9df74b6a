package learn

// A missing number takes the mean of the training rows, and a column that lacked one in training gets an
// indicator. A blank category is a value like any other. An unseen value is the average over the seen ones.

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table/column"
)

// The levels of a category that is [Category.OfNumber].
const presentLevel, missingLevel = 0, 1

func (f *surveySums) partialOf(group, width int) []moments.Spread {
	f.partial = codec.Extended(f.partial, group+1)
	f.partial[group] = codec.Extended(f.partial[group], width)
	return f.partial[group]
}

// completeRows returns those of a group's rows that have all their numbers, and adds the others to the partial sums.
func (s *surveyor) completeRows(group int, rows []float64) []float64 {
	if !math.IsNaN(floats.Sum(rows)) {
		return rows
	}
	partial := s.sum.partialOf(group, len(s.numbers))
	s.complete = s.complete[:0]
	for row := range slices.Chunk(rows, len(s.numbers)) {
		if !floats.HasNaN(row) {
			s.complete = append(s.complete, row...)
			continue
		}
		for j, x := range row {
			if !math.IsNaN(x) {
				partial[j].Add(1, x)
			}
		}
	}
	return s.complete
}

// takeNumbers sets the means and deviations that the numbers have once they are filled, and adds the indicators.
func (c *Statistics) takeNumbers(f *surveySums, groups []uint32, groupRows []int64) {
	e := &c.Encoder
	spreads := make([]moments.Spread, len(c.Means))
	for g := range f.numbers {
		m := &f.numbers[g]
		deviations := m.Deviation()
		for j, mean := range m.Mean() {
			at := j*len(groups) + int(groups[g])
			c.Means[at], c.Deviations[at] = mean, deviations[j]
			spreads[at] = moments.Spread{Count: float64(m.Count), Mean: mean, Squares: m.Squares(j)}
		}
	}
	for g, partial := range f.partial {
		for j, spread := range partial {
			spreads[j*len(groups)+int(groups[g])].Merge(spread)
		}
	}
	for j, name := range e.Numbers {
		own := spreads[j*len(groups):][:len(groups)]
		var all moments.Spread
		for _, spread := range own {
			all.Merge(spread)
		}
		e.Means = append(e.Means, all.Mean)
		levels := make([]float64, 2*len(groups))
		for g := 0; g < len(own) && len(f.partial) > 0; g++ {
			missing := float64(groupRows[g]) - own[g].Count
			levels[presentLevel*len(groups)+g], levels[missingLevel*len(groups)+g] = own[g].Count, missing
			own[g].Add(missing, all.Mean)
			c.Means[j*len(groups)+g], c.Deviations[j*len(groups)+g] = own[g].Mean, own[g].Deviation()
		}
		if all.Count < float64(c.Rows) {
			e.Categories = append(e.Categories, Category{Name: name, Levels: []string{"present", "missing"}, OfNumber: true})
			c.Levels = append(c.Levels, levels)
		}
	}
}

// fillNumbers replaces the missing numbers of row i. A row that has no value at all gets no answer.
func (w *blockEncoder) fillNumbers(i int, row []float64) {
	missing := floats.Count(math.IsNaN, row)
	if missing == 0 {
		return
	}
	hasText := slices.ContainsFunc(w.text, func(at int) bool { return w.block.Text[at][i] != "" })
	if len(w.Means) == 0 || missing == len(row) && !hasText {
		w.markIncomplete(i)
	}
	for j, x := range row {
		if math.IsNaN(x) && len(w.Means) == 0 {
			row[j] = 0
		} else if math.IsNaN(x) {
			row[j] = w.Means[j]
		}
	}
}

// levelOf returns the level that row i has in category j.
func (w *blockEncoder) levelOf(i, j int) uint32 {
	if j < len(w.levels) {
		return w.levelIDs[j][i]
	}
	if at := w.layout.numbers[w.indicated[j-len(w.levels)]]; math.IsNaN(w.block.Numbers[i*w.width+at]) {
		return missingLevel
	}
	return presentLevel
}

// unseenValueCounter starts the name of a counter that goes on with a column, a zero byte and a value.
const unseenValueCounter = "learn.unseen-value."

// encodeUnseen gives row i the average indicators of category j, which start at the first.
func (w *blockEncoder) encodeUnseen(i, j, first int) {
	const namedInPartition = 3
	category := &w.Categories[j]
	value := w.block.Text[w.text[j]][i]
	switch {
	case value == "" && !w.Fills:
		w.markIncomplete(i)
	case value != "":
		w.rows.Unseen++
		if w.Fills && len(w.named[j]) < namedInPartition && !slices.Contains(w.named[j], value) {
			w.named[j] = append(w.named[j], strings.Clone(value))
			w.task.Count(fmt.Sprintf("%s%s\x00%.60s", unseenValueCounter, category.Name, value), 1)
		}
	}
	// Naive Bayes has no shares: leaving the column out is its average.
	if len(category.Shares) > 0 {
		for k, share := range category.Shares[len(category.Levels)-len(category.indicated()):] {
			w.add(first+k, share)
		}
	}
}

// Unseen is some of the values of a category that training did not meet.
type Unseen struct {
	Column string
	Values []string
}

// UnseenValues returns the first few unseen values of each partition that a session has encoded, by column.
func UnseenValues(session *mr.Session) (all []Unseen) {
	for _, name := range slices.Sorted(maps.Keys(session.Counters(unseenValueCounter))) {
		category, value, _ := strings.Cut(name, "\x00")
		if len(all) == 0 || all[len(all)-1].Column != category {
			all = append(all, Unseen{Column: category})
		}
		all[len(all)-1].Values = append(all[len(all)-1].Values, value)
	}
	return all
}

// spellings holds the positions of values by their [column.Key], or intern.Absent where two share one.
type spellings map[string]uint32

func (e *Encoder) spellingsOf(values []string) spellings {
	if !e.Fills {
		return nil
	}
	s := spellings{}
	for i, value := range values {
		key := column.Key(value)
		if _, shared := s[key]; shared {
			s[key] = intern.Absent
		} else {
			s[key] = uint32(i)
		}
	}
	return s
}

// findRest looks up the cells that were not found as they stand.
func (s spellings) findRest(ids []uint32, cells []string) {
	for i, id := range ids {
		if id != intern.Absent || s == nil {
			continue
		}
		if other, found := s[column.Key(cells[i])]; found {
			ids[i] = other
		}
	}
}
