package words_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/text/words"
)

func Example() {
	var plain words.Splitter
	fmt.Println(plain.Append(nil, "The quarry's 2 ÉTAGES, 石头"))

	stems := words.Splitter{Options: words.Options{StopWords: true, Stem: true}}
	fmt.Println(stems.Append(nil, "The stones were running out"))
	// Output:
	// [the quarry s 2 étages 石 头]
	// [stone run]
}

var wordPattern = regexp.MustCompile(`\p{Han}|[^\p{Han}\p{Z}\p{C}\p{P}\p{S}\p{No}\p{Nl}]+`)

func plainWords(document string, keepCase bool) (found []string) {
	for _, word := range wordPattern.FindAllString(document, -1) {
		if !keepCase {
			word = strings.ReplaceAll(cases.Lower(language.Und).String(word), "i\u0307", "i")
		}
		found = append(found, norm.NFC.String(word))
	}
	return found
}

func TestWordsMatchTheirDefinition(t *testing.T) {
	pieces := []string{
		" ", " ", "a", "Z", "q", "0", "9", "@", "[", "`", "{", "/", ":", "_", "\x00", "\x10", "\x7f", strings.Repeat("x", 61),
		"É", "e\u0301", "E\u0301", "ß", "Σ", "Ο", "ς", "İ", "Ж", "ж", "\u212a", "\u212b", "ǅ", "字", "\uf900", "の", "가", "\u1100\u1161",
		"٣", "²", "कि", "—", "\u00a0", "😀", "𐐀", "Ა", "ა", "Ⱥ", "ẞ", "\ufffd",
		"\xff", "\xc3", "\x96", "\xe0\x90\x96", "\xc1\x81", "\xed\xa0\x80", "\xe1\x83",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, keepCase := range []bool{false, true} {
		splitter := words.Splitter{Options: words.Options{KeepCase: keepCase}}
		for range 3000 {
			var document strings.Builder
			choices := make([]string, 1+random.IntN(12))
			for i := range choices {
				choices[i] = pieces[random.IntN(len(pieces))]
			}
			for range random.IntN(150) {
				document.WriteString(choices[random.IntN(len(choices))])
			}
			if got, want := splitter.Append(nil, document.String()), plainWords(document.String(), keepCase); !slices.Equal(got, want) {
				t.Fatalf("%q: got %q, want %q", document.String(), got, want)
			}
		}
	}
}

func TestOnlyInvalidBytesAreCounted(t *testing.T) {
	var splitter words.Splitter
	if got := splitter.Append(nil, "caf\xe9s \ufffd ok"); !slices.Equal(got, []string{"caf", "s", "ok"}) || splitter.Invalid != 1 {
		t.Errorf("got %q with %d invalid", got, splitter.Invalid)
	}
}

func TestStemsOutlastTheirCache(t *testing.T) {
	threshold.Shrink(t)
	splitter := words.Splitter{Options: words.Options{StopWords: true, Stem: true}}
	for i := range 30 {
		got := splitter.Append(nil, fmt.Sprint("the stones ", i, " were running"))
		if want := []string{"stone", fmt.Sprint(i), "run"}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestOneWordHasOneSpelling(t *testing.T) {
	const text = "lime\u00adstone İzmir I\u0307zmir \u200fa\u2060b\u200bc ﬁne ＡＢ１ ❤\ufe0f \u00ad"
	var saved, earlier words.Options
	encoded, _ := json.Marshal(words.Options{})
	if json.Unmarshal(encoded, &saved) != nil || json.Unmarshal([]byte(`{"stem":false}`), &earlier) != nil {
		t.Fatal("the options cannot be read")
	}
	for options, want := range map[words.Options]string{
		saved:   "limestone izmir izmir ab c fine ab1",
		earlier: "lime stone i\u0307zmir i\u0307zmir a b c ﬁne ａｂ１ \ufe0f", // as its index or model holds them
	} {
		splitter := words.Splitter{Options: options}
		if got := strings.Join(splitter.Append(nil, text), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if saved != (words.Options{}) {
		t.Errorf("the default options came back as %+v", saved)
	}
}

func TestAHugeWordIsNotStemmed(t *testing.T) {
	word := strings.Repeat("ay", 1<<20) + "ing"
	splitter := words.Splitter{Options: words.Options{Stem: true}}
	if got := splitter.Append(nil, word); len(got) != 1 || got[0] != word {
		t.Error("the word was changed")
	}
}

// A document has the same words however it is cut into pieces, and none is empty.
func FuzzWords(f *testing.F) {
	f.Add("lime\u00adstone İzmir ﬁne.字字\ufe00é\xff\x80\x80\x80\x80ΟΔΟΣ-and so on", false)
	f.Fuzz(func(t *testing.T, document string, keepCase bool) {
		threshold.Shrink(t)
		splitter := words.Splitter{Options: words.Options{KeepCase: keepCase}}
		var pieced []string
		for piece := range words.Pieces(document) {
			pieced = splitter.Append(pieced, piece)
		}
		if whole := splitter.Append(nil, document); !slices.Equal(whole, pieced) || slices.Contains(whole, "") {
			t.Errorf("%q: %q whole, and %q in pieces", document, whole, pieced)
		}
	})
}
