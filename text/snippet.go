package text

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/text/words"
)

// The sizes of a snippet in bytes. Each is extended to the end of a word, by at most longestWord.
const (
	snippetBytes = 140
	leadBytes    = 24 // between the places where a snippet can start
	longestWord  = 64
)

// Snippets returns, for each of some hits, a passage of its document around the rarest word of
// the query that it holds, on one line. They are empty if the index was saved without its text.
func (r *Ranking) Snippets(hits []Hit) ([]string, error) {
	snippets := make([]string, len(hits))
	order := make([]int, len(hits))
	if r.index.NoText {
		return snippets, nil
	}
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(hits[a].Row, hits[b].Row) })
	documents := r.index.sections.NewDocumentReader()
	s := snippetFinder{splitter: words.Splitter{Options: r.index.Options}, Ranking: r, byWord: map[string]float64{}}
	for i, weight := range r.weights {
		s.maxWeight = max(s.maxWeight, weight)
		if r.terms[i].prefix {
			s.prefixes = append(s.prefixes, i)
		} else {
			s.byWord[r.terms[i].word] = weight
		}
	}
	for _, i := range order {
		document, err := documents.Read(uint64(hits[i].Row))
		if err != nil {
			return nil, err
		}
		snippets[i] = s.find(string(document))
	}
	return snippets, nil
}

type snippetFinder struct {
	*Ranking
	splitter  words.Splitter
	byWord    map[string]float64
	prefixes  []int // among the terms
	maxWeight float64
	words     []string
}

func (s *snippetFinder) weightOf(word string) float64 {
	weight := s.byWord[word]
	for _, i := range s.prefixes {
		if s.terms[i].matches(word) {
			weight = max(weight, s.weights[i])
		}
	}
	return weight
}

// find returns the passage that starts a little before the document's first word of the highest weight.
func (s *snippetFinder) find(document string) string {
	start, best := 0, 0.0
	for before, at := 0, 0; at < len(document) && best < s.maxWeight; {
		end := wordBreak(document, at+leadBytes)
		s.words = s.splitter.Append(s.words[:0], document[at:end])
		for _, word := range s.words {
			if weight := s.weightOf(word); weight > best {
				start, best = before, weight
			}
		}
		before, at = at, end
	}
	if len(document) <= snippetBytes {
		start = 0
	}
	end := wordBreak(document, start+snippetBytes)
	snippet := strings.Join(strings.Fields(strings.ToValidUTF8(document[start:end], "\ufffd")), " ")
	if start > 0 {
		snippet = "…" + snippet
	}
	if end < len(document) {
		return snippet + "…"
	}
	return strings.Clone(snippet)
}

// wordBreak returns the first place from at on that is not inside a word, unless the word is very long.
func wordBreak(document string, at int) int {
	limit := min(at+longestWord, len(document))
	for back := 1; limit < len(document) && !utf8.RuneStart(document[limit]) && back < utf8.UTFMax; back++ {
		limit++
	}
	return words.Break(document[:limit], at)
}
