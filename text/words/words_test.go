package words_test

import (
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
			word = cases.Lower(language.Und).String(word)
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
