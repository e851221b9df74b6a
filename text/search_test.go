package text_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
	"github.com/quarry/quarry/text/words"
)

func skewedWord(random *rand.Rand) string { return fmt.Sprint("w", int(math.Exp(random.Float64()*8))) }

// randomLines returns the words of each line. Some lines are blank.
func randomLines(n int) [][]string {
	random := rand.New(rand.NewPCG(1, 2))
	lines := make([][]string, n)
	for i := range lines {
		for range random.IntN(7) {
			lines[i] = append(lines[i], skewedWord(random))
		}
	}
	return lines
}

func joinLines(lines [][]string) string {
	var joined strings.Builder
	for _, line := range lines {
		joined.WriteString(strings.Join(line, " ") + "\n")
	}
	return joined.String()
}

// A built index is all that can be seen of one.
type built struct {
	Facts text.IndexFacts
	Terms []text.Term
	File  []byte
}

func build(t testing.TB, session *mr.Session, paths []string, splitBytes int64) built {
	in, err := table.OpenText(t.Context(), session, paths, table.Options{SplitBytes: splitBytes})
	testkit.Check(t, err)
	documents, err := in.Documents(t.Context(), table.DocumentOptions{})
	testkit.Check(t, err)
	index, err := text.BuildIndex(t.Context(), documents, words.Options{})
	testkit.Check(t, err)
	defer index.Release()
	var file bytes.Buffer
	testkit.Check(t, index.Save(t.Context(), &file, text.SaveOptions{}))
	terms, err := index.ByWord(-1).Collect(t.Context())
	testkit.Check(t, err)
	return built{index.IndexFacts, terms, file.Bytes()}
}

func open(t testing.TB, saved []byte) (*text.SavedIndex, error) {
	file, err := model.Open(writeFiles(t, string(saved))[0])
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, file.Close()) })
	return text.OpenIndex(file)
}

func indexOf(t testing.TB, content string, splitBytes int64) *text.SavedIndex {
	index, err := open(t, build(t, testkit.Session(t), writeFiles(t, content), splitBytes).File)
	testkit.Check(t, err)
	return index
}

func search(t testing.TB, index *text.SavedIndex, query string, n int) *text.Ranking {
	parsed, err := text.ParseQuery(query, index.Options)
	testkit.Check(t, err)
	ranking, err := index.Search(t.Context(), parsed, n)
	testkit.Check(t, err)
	return ranking
}

func checkAgainstAMap(t *testing.T, got built, lines [][]string) {
	t.Helper()
	var facts text.IndexFacts
	rows := map[string][]int64{}
	for i, line := range lines {
		facts.Documents += int64(min(len(line), 1))
		facts.Words += int64(len(line))
		for _, word := range slices.Compact(slices.Sorted(slices.Values(line))) {
			rows[word] = append(rows[word], int64(i+1))
			facts.Postings++
		}
	}
	var terms []text.Term
	for _, word := range slices.Sorted(maps.Keys(rows)) {
		terms = append(terms, text.Term{Word: word, Documents: rows[word]})
		facts.Terms++
	}
	if got.Facts != facts || !reflect.DeepEqual(got.Terms, terms) {
		t.Errorf("got %+v, want %+v, or the terms differ", got.Facts, facts)
	}
}

func TestIndexIsTheSameOnEveryEngine(t *testing.T) {
	lines := randomLines(20_000)
	paths := writeFiles(t, joinLines(lines))
	checkAgainstAMap(t, mrtest.Same(t, func(session *mr.Session) (built, error) { return build(t, session, paths, 30_000), nil }), lines)
}

// These lines pass the tiny limits of a run, a vocabulary, a merge, a list, a block and a window.
func TestIndexWithTinyThresholds(t *testing.T) {
	threshold.Shrink(t)
	lines := randomLines(3000)
	for i := 0; i < len(lines); i += 100 {
		lines[i] = slices.Concat(lines[i+1 : i+30]...)
	}
	paths := writeFiles(t, joinLines(lines))
	checkAgainstAMap(t, mrtest.Same(t, func(session *mr.Session) (built, error) { return build(t, session, paths, 9000), nil }), lines)
	checkSearches(t, lines)
	t.Run("word count", TestWordCountIsThatOfAMap)
}

func TestWordCountIsThatOfAMap(t *testing.T) {
	lines := randomLines(2000)
	counts := map[string]int64{}
	var rows [][]string
	for _, line := range lines {
		rows = append(rows, []string{strings.Join(line, " ")})
		for _, word := range line {
			counts[word]++
		}
	}
	var want []text.Count
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		want = append(want, text.Count{Key: word, Value: counts[word]})
	}
	slices.SortStableFunc(want, func(a, b text.Count) int { return int(b.Value - a.Value) })
	documents, err := table.FromSlices(testkit.Session(t), table.Slices{Text: rows})
	testkit.Check(t, err)
	counted, err := text.WordCount(t.Context(), documents, words.Options{})
	testkit.Check(t, err)
	got, err := counted.Top(-1).Collect(t.Context())
	if err != nil || !slices.Equal(got, want) || counted.Total != int64(len(slices.Concat(lines...))) {
		t.Errorf("got %d words, of which %d are distinct (%v); want %d distinct, or their order differs", counted.Total, len(got), err, len(want))
	}
}

// In one partition, these lines pass the rows that a run can number.
func TestIndexPastTheRowsOfARun(t *testing.T) {
	lines := make([][]string, 200_000)
	for i := range lines {
		lines[i] = []string{"all"}
		for j := range i / 199_000 * 9 {
			lines[i] = append(lines[i], fmt.Sprint(i, "x", j))
		}
	}
	got := build(t, testkit.Session(t), writeFiles(t, joinLines(lines)), 1<<30)
	checkAgainstAMap(t, got, lines)
	index, err := open(t, got.File)
	testkit.Check(t, err)
	if all, one := search(t, index, "all", 1), search(t, index, "all AND 199999x8", -1); all.Matches != 200_000 || one.Matches != 1 || one.Hits[0].Row != 200_000 {
		t.Errorf("found %d and %v", all.Matches, one.Hits)
	}
}

// plainBM25 scores every line that is selected, straight from the formula.
func plainBM25(lines [][]string, terms []string, selects func(has func(string) bool) bool) map[int64]float64 {
	var documents, length float64
	holders := make([]float64, len(terms))
	for _, line := range lines {
		documents += float64(min(len(line), 1))
		length += float64(len(line))
		for j, term := range terms {
			if slices.Contains(line, term) {
				holders[j]++
			}
		}
	}
	scores := map[int64]float64{}
	for i, line := range lines {
		if len(line) == 0 || !selects(func(word string) bool { return slices.Contains(line, word) }) {
			continue
		}
		var score float64
		for j, term := range terms {
			var count float64
			for _, word := range line {
				if word == term {
					count++
				}
			}
			idf := math.Log(1 + (documents-holders[j]+0.5)/(holders[j]+0.5))
			score += idf * count * 2.2 / (count + 1.2*(0.25+0.75*float64(len(line))/(length/documents)))
		}
		scores[int64(i+1)] = score
	}
	return scores
}

func TestSearchAgreesWithPlainBM25(t *testing.T) { checkSearches(t, randomLines(40_000)) }

func checkSearches(t *testing.T, lines [][]string) {
	index := indexOf(t, joinLines(lines), 50_000)
	type has = func(string) bool
	for _, c := range []struct {
		query, scoring string
		selects        func(has) bool
	}{
		{"W1", "w1", func(h has) bool { return h("w1") }},
		{"w2900 w7 w7 absent", "w2900 w7", func(h has) bool { return h("w2900") || h("w7") }},
		{"w1 AND w2 OR w30", "w1 w2 w30", func(h has) bool { return h("w1") && h("w2") || h("w30") }},
		{"w1 AND (w2 OR w30)", "w1 w2 w30", func(h has) bool { return h("w1") && (h("w2") || h("w30")) }},
		{"w3 w4 NOT w1", "w3 w4", func(h has) bool { return (h("w3") || h("w4")) && !h("w1") }},
		{"w5 OR NOT w1 w2", "w5", func(h has) bool { return h("w5") || !h("w1") && !h("w2") }},
		{"NOT (w1 AND NOT w2)", "w2", func(h has) bool { return !h("w1") || h("w2") }},
		{"w1-w2 AND ...", "w1 w2", func(h has) bool { return h("w1") && h("w2") }},
		{"w1 AND absent", "", func(has) bool { return false }},
	} {
		want := plainBM25(lines, strings.Fields(c.scoring), c.selects)
		all := search(t, index, c.query, -1)
		if len(all.Hits) != len(want) || all.Matches != int64(len(want)) {
			t.Fatalf("%s: %d hits and %d matches, want %d", c.query, len(all.Hits), all.Matches, len(want))
		}
		for i, hit := range all.Hits {
			before := all.Hits[max(i-1, 0)]
			if score, ok := want[hit.Row]; !ok || math.Abs(score-hit.Score) > 1e-12 ||
				i > 0 && (before.Score < hit.Score || before.Score == hit.Score && before.Row >= hit.Row) {
				t.Fatalf("%s: %v follows %v, and should score %v", c.query, hit, before, score)
			}
		}
		best := search(t, index, c.query, 10)
		if !slices.Equal(best.Hits, all.Hits[:min(10, len(want))]) || best.Matches != all.Matches {
			t.Errorf("%s: the best ten are %v", c.query, best.Hits)
		}
		snippets, err := all.Snippets(all.Hits)
		testkit.Check(t, err)
		for i, hit := range all.Hits {
			if whole := strings.Join(lines[hit.Row-1], " "); len(whole) <= 140 && snippets[i] != whole {
				t.Fatalf("%s: row %d has the snippet %q", c.query, hit.Row, snippets[i])
			}
		}
	}
}

func TestSnippetsShowTheRarestWord(t *testing.T) {
	filler := strings.Repeat("common\twords ", 50)
	han := strings.Repeat("石头", 200)
	index := indexOf(t, filler+"Needle, "+filler+"\n"+han+"针"+han+"\ncommon\n", 0)
	for query, want := range map[string]string{"common needle": " Needle, common words ", "针": "头针石"} {
		ranking := search(t, index, query, 1)
		snippets, err := ranking.Snippets(ranking.Hits)
		testkit.Check(t, err)
		if s := snippets[0]; !strings.Contains(s, want) || len(s) > 160 || !strings.HasPrefix(s, "…") || !strings.HasSuffix(s, "…") {
			t.Errorf("%s: the snippet is %q", query, s)
		}
	}
}

func TestBadQueries(t *testing.T) {
	for query, want := range map[string]string{
		" ": "empty", "a AND": "at its end", "OR a": "before OR", "()": "before )", "(a": "( without", "a)": ") without", `"a b"`: "phrase",
		strings.Repeat("(", 1e5): "nested", strings.Repeat("NOT ", 1e5): "nested", strings.Repeat("a ", 1025): "1024 words",
	} {
		if _, err := text.ParseQuery(query, words.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", query, err, want)
		}
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("+w1* -(w2 || !w3) && e-w*")
	index := indexOf(f, "a b\n\nb c é\n...\nc c a\n", 0)
	f.Add("a (b OR É) AND NOT c-a")
	f.Fuzz(func(t *testing.T, query string) {
		parsed, err := text.ParseQuery(query, words.Options{})
		opposite, oppositeErr := text.ParseQuery("NOT ("+query+")", words.Options{})
		if err != nil || oppositeErr != nil || parsed.Empty() {
			return
		}
		with, err := index.Search(t.Context(), parsed, -1)
		testkit.Check(t, err)
		without, err := index.Search(t.Context(), opposite, -1)
		testkit.Check(t, err)
		if with.Matches+without.Matches != index.Documents {
			t.Errorf("%q has %d matches and its opposite %d", query, with.Matches, without.Matches)
		}
	})
}

// FuzzSavedIndex searches files whose checksums are right and whose sections hold anything.
func FuzzSavedIndex(f *testing.F) {
	names := []string{"value", "lengths", "terms", "terms.guide", "text", "text.guide"}
	file, err := model.Open(writeFiles(f, string(build(f, testkit.Session(f), writeFiles(f, "a b\n\nb b c\n"), 0).File))[0])
	testkit.Check(f, err)
	defer file.Close()
	var sound [6][]byte
	for i, name := range names {
		section, err := file.Section(name)
		testkit.Check(f, err)
		sound[i] = make([]byte, section.Size())
		_, err = section.ReadAt(sound[i], 0)
		testkit.Check(f, err)
		f.Add(uint8(i), sound[i])
	}
	query, err := text.ParseQuery("a b OR NOT c", words.Options{})
	testkit.Check(f, err)
	f.Fuzz(func(t *testing.T, which uint8, contents []byte) {
		sections := sound
		sections[int(which)%len(names)] = contents
		var saved bytes.Buffer
		testkit.Check(t, model.Write(&saved, "index", func(w *model.Writer) (err error) {
			for i := 0; i < len(names) && err == nil; i++ {
				_, err = w.Section(names[i]).Write(sections[i])
			}
			return err
		}))
		var ranking *text.Ranking
		index, err := open(t, saved.Bytes())
		if err == nil {
			ranking, err = index.Search(t.Context(), query, -1)
		}
		if err == nil {
			_, err = ranking.Snippets(ranking.Hits)
		}
		if err != nil && !strings.Contains(err.Error(), "damaged") {
			t.Errorf("the error does not say that the file is damaged: %v", err)
		}
	})
}

func TestHitsMakeATableWithTheirNames(t *testing.T) {
	threshold.Shrink(t)
	index := indexOf(t, "a\na b\nb\na b b\n", 0)
	index.Names = text.DocumentNames{Files: []string{"x", "y"}, FirstRows: []int64{1, 3}}
	result, err := search(t, index, "a", -1).Table(t.Context(), testkit.Session(t))
	testkit.Check(t, err)
	batches, err := result.Batches.Collect(t.Context())
	testkit.Check(t, err)
	var ids, snippets []string
	for _, batch := range batches {
		ids = append(ids, batch.Columns[0].Text...)
		snippets = append(snippets, batch.Columns[2].Text...)
	}
	if !slices.Equal(ids, []string{"x:1", "x:2", "y:2"}) || !slices.Equal(snippets, []string{"a", "a b", "a b b"}) {
		t.Errorf("got %q with %q", ids, snippets)
	}
}
