package parquet

// A small file can hold huge values, through a dictionary or compression. Those of a column
// that is not asked for must cost nothing, and the others no more than the budget.

import (
	"errors"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

const (
	// pageCopies is how many times a page's size it takes to read such pages, in all the tasks together.
	pageCopies = 6
	// longValue is a length beyond any number or category.
	longValue = 1 << 10
)

var (
	// smallPage is a size that is read whatever the budget, and whatever its values are.
	smallPage = threshold.Size{Normal: 16 << 20, Tiny: 4 << 10}
	// sampleBytes is how much of a column of long values is sampled.
	sampleBytes = threshold.Size{Normal: 256 << 10, Tiny: 4 << 10}
)

// fitPage refuses a page that the budget cannot hold.
func fitPage(bytes int, memory int64) error {
	if bytes <= smallPage.Get() || pageCopies*int64(bytes) <= memory {
		return nil
	}
	return &mr.MemoryError{What: "reading its Parquet pages", Need: pageCopies * float64(bytes), Budget: float64(memory)}
}

var errPlainlyText = errors.New("the values are too long to be worth sampling")

// admit passes over a large page of text, which needs no sample to tell its type. That
// follows from the file alone; a page of short values that does not fit is an error.
func (s *leafSample) admit(bytes, values int, memory int64) error {
	const longestNumber = 64
	if mean := bytes / max(values, 1); bytes > smallPage.Get() && mean > longestNumber {
		s.longest, s.full = max(s.longest, mean), true
		return errPlainlyText
	}
	s.err = fitPage(bytes, memory)
	return s.err
}

// weigh notes the lengths of the cells from first on, and ends a sample of long ones early.
func (s *leafSample) weigh(first int) {
	for i := first; i < len(s.cells) && !s.full; i++ {
		s.longest = max(s.longest, len(s.cells[i]))
		s.bytes += len(s.cells[i])
		s.full = s.bytes > max(sampleBytes.Get(), longValue*(i+1))
		if s.full && !s.column.IsList() {
			s.cells = s.cells[:i+1]
		}
	}
}

// valuesLike returns how many numbers take the memory of a long cell, so that a block of such cells has few rows.
func valuesLike(length int) int {
	if length <= longValue {
		return 0
	}
	return length / 8
}
