package text

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// The usual parameters of BM25: how soon repeats of a word stop counting, and how much length matters.
const (
	bm25K1 = 1.2
	bm25B  = 0.75
)

// windowRows is how many rows are scored at a time.
const windowRows = 1 << 14

// A Hit is a document that satisfies a query.
type Hit struct {
	// Row is the document's number; see [DocumentNames].
	Row   int64
	Score float64
}

// A Ranking is the result of a search.
type Ranking struct {
	// Matches counts all the documents that satisfy the query.
	Matches int64
	// Hits are the best of them, by falling score and then by row.
	Hits []Hit

	index   *SavedIndex
	weights map[string]float64 // of the words that score
}

// Search ranks the documents that satisfy a query by BM25, and keeps the best n, or all if n is negative.
func (x *SavedIndex) Search(ctx context.Context, query *Query, n int) (*Ranking, error) {
	s := &searcher{Ranking: Ranking{index: x, weights: map[string]float64{}}, query: query, keep: n, least: -1}
	if query.Empty() {
		return &s.Ranking, nil
	}
	for _, term := range query.terms {
		cursor, err := x.find(term.word)
		if err == nil {
			err = cursor.advance()
		}
		if err != nil {
			return nil, err
		}
		if s.cursors = append(s.cursors, cursor); term.scores && cursor.documents > 0 {
			s.weights[term.word] = math.Log1p((float64(x.Documents-cursor.documents) + 0.5) / (float64(cursor.documents) + 0.5))
		}
	}
	s.has = make([]uint64, windowRows/64*len(s.cursors))
	needsTerm := query.root.holds(s.has) == 0
	rows := x.lengths.Size() / lengthBytes
	for first := int64(1); first <= rows; first += windowRows {
		if needsTerm {
			first = s.nextPosting()
		}
		if first > rows {
			break
		}
		if err := cmp.Or(context.Cause(ctx), s.score(first, min(windowRows, rows+1-first))); err != nil {
			return nil, err
		}
	}
	s.rank()
	return &s.Ranking, nil
}

type searcher struct {
	Ranking
	query   *Query
	cursors []*termCursor
	keep    int
	least   float64 // the score that a later document must beat

	// The rest describes the current window.
	lengths [windowRows * lengthBytes]byte
	scores  [windowRows]float64
	has     []uint64 // for each 64 rows, for each term, those that hold it
}

func (s *searcher) nextPosting() int64 {
	row := int64(math.MaxInt64)
	for _, c := range s.cursors {
		if !c.ended {
			row = min(row, c.document)
		}
	}
	return row
}

// length returns the number of words in a row of the window, or -1 if it is no document.
func (s *searcher) length(i int64) int64 {
	return int64(binary.LittleEndian.Uint32(s.lengths[i*lengthBytes:])) - 1
}

// score finds the hits among some rows.
func (s *searcher) score(first, rows int64) error {
	if _, err := s.index.lengths.ReadAt(s.lengths[:rows*lengthBytes], (first-1)*lengthBytes); err != nil {
		return err
	}
	clear(s.has)
	clear(s.scores[:])
	terms, perWord := int64(len(s.cursors)), bm25K1*bm25B*float64(s.index.Documents)/float64(max(s.index.Words, 1))
	for term, c := range s.cursors {
		weight := s.weights[c.term] * (bm25K1 + 1)
		for !c.ended && c.document < first+rows {
			i, count := c.document-first, float64(c.count)
			s.has[i/64*terms+int64(term)] |= 1 << (i & 63)
			s.scores[i] += weight * count / (count + bm25K1*(1-bm25B) + perWord*float64(max(s.length(i), 0)))
			if err := c.advance(); err != nil {
				return err
			}
		}
	}
	for group := int64(0); group < rows; group += 64 {
		for found := s.query.root.holds(s.has[group/64*terms:]); found != 0; found &= found - 1 {
			if i := group + int64(bits.TrailingZeros64(found)); i < rows && s.length(i) >= 0 {
				s.add(Hit{first + i, s.scores[i]})
			}
		}
	}
	return nil
}

func (s *searcher) add(hit Hit) {
	if s.Matches++; hit.Score <= s.least || s.keep == 0 {
		return
	}
	if s.Hits = append(s.Hits, hit); s.keep > 0 && len(s.Hits)/2 > s.keep {
		s.rank()
		s.least = s.Hits[s.keep-1].Score
	}
}

func (s *searcher) rank() {
	slices.SortFunc(s.Hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Row, b.Row)) })
	if s.keep >= 0 {
		s.Hits = s.Hits[:min(len(s.Hits), s.keep)]
	}
}
