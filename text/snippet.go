package text

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quarry/quarry/text/words"
)

// The sizes of a snippet in bytes. Each is stretched to the end of a word, by at most longestWord.
const (
	snippetBytes = 140
	leadBytes    = 24 // between the places where a snippet can start
	longestWord  = 64
)

// Snippets returns, for each of some hits, a passage of its document around the rarest word of
// the query that it holds, on one line. They are empty if the index was saved without its text.
func (r *Ranking) Snippets(hits []Hit) ([]string, error) {
	snippets, order := make([]string, len(hits)), make([]int, len(hits))
	if r.index.NoText {
		return snippets, nil
	}
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(hits[a].Row, hits[b].Row) })
	documents := documentReader{text: r.index.text, current: -1}
	s := snipper{splitter: words.Splitter{Options: r.index.Options}, weights: r.weights}
	for _, weight := range r.weights {
		s.greatest = max(s.greatest, weight)
	}
	for _, i := range order {
		document, err := documents.read(uint64(hits[i].Row))
		if err != nil {
			return nil, err
		}
		snippets[i] = s.snip(string(document))
	}
	return snippets, nil
}

// A documentReader reads rising rows from an index's copy of the text.
type documentReader struct {
	text         *guided
	current      int
	buffer, rest []byte
	row          uint64
	document     []byte
}

func (d *documentReader) read(row uint64) (_ []byte, err error) {
	if i := d.text.upTo(row) - 1; i > d.current {
		if d.buffer, err = d.text.read(i, d.buffer); err != nil {
			return nil, err
		}
		d.current, d.rest, d.row = i, d.buffer, 0
	}
	for d.row != row {
		if !cutRecord(&d.rest, &d.row, &d.document) {
			return nil, d.text.file.Damaged("a document is missing")
		}
	}
	return d.document, nil
}

type snipper struct {
	splitter words.Splitter
	weights  map[string]float64
	greatest float64
	words    []string
}

func (s *snipper) snip(document string) string {
	start, best := 0, 0.0
	for before, at := 0, 0; at < len(document) && best < s.greatest; {
		end := wordBreak(document, at+leadBytes)
		s.words = s.splitter.Append(s.words[:0], document[at:end])
		for _, word := range s.words {
			if weight := s.weights[word]; weight > best {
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
	for skipped := 1; at < len(document) && !utf8.RuneStart(document[at]) && skipped < utf8.UTFMax; skipped++ {
		at++
	}
	if at >= len(document) {
		return len(document)
	}
	for i, r := range document[at:] {
		inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
		if !inWord || i >= longestWord || r > unicode.MaxLatin1 && unicode.Is(unicode.Han, r) {
			return at + i
		}
	}
	return len(document)
}
