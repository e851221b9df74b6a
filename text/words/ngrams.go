package words

import (
	"iter"
	"slices"

	"github.com/quarry/quarry/internal/view"
)

// appendNGrams appends the runs of 2 to NGrams of the words from first on.
func (s *Splitter) appendNGrams(words []string, first int) []string {
	end := len(words)
	for start := first; start < end-1; start++ {
		run := words[start : start+min(s.NGrams, end-start)]
		size := len(run)
		for _, word := range run {
			size += len(word)
		}
		// The shorter runs are prefixes of the longest.
		joined := s.allocate(size)[:0]
		joined = append(joined, run[0]...)
		for _, word := range run[1:] {
			joined = append(append(joined, ' '), word...)
			words = append(words, view.String(joined))
		}
	}
	return words
}

// Pieces is [Pieces], but leaves a document whole if a cut would lose the runs of words across it.
func (s *Splitter) Pieces(document string) iter.Seq[string] {
	if s.NGrams > 1 {
		return slices.Values([]string{document})
	}
	return Pieces(document)
}
