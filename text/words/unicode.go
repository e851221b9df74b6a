package words

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/quarry/quarry/internal/view"
)

// A trait is what the splitter needs to know of a character, with its lower case in the low bits.
type trait uint32

const (
	lowerCase trait = 1<<21 - 1
	inWord    trait = 1 << 21
	alone     trait = 1 << 22
	capital   trait = 1 << 23
	// contextual marks a capital whose lower case depends on its neighbours or is two characters.
	contextual trait = 1 << 24
	// unstable marks a character that NFC may change, move or join to the one before.
	unstable trait = 1 << 25
	// respelt marks a character that is dropped or written another way.
	respelt trait = 1 << 26
)

// traits are worked out 128 characters at a time, when first met, since a text uses few scripts.
var traits [(unicode.MaxRune + 1) / 128]atomic.Pointer[[128]trait]

func traitOf(r rune) trait {
	page := traits[r>>7].Load()
	if page == nil {
		page = describePage(r >> 7)
	}
	return page[r&127]
}

func describePage(number rune) *[128]trait {
	page := new([128]trait)
	for i := range page {
		page[i] = describe(number<<7 + rune(i))
	}
	traits[number].Store(page)
	return page
}

func describe(r rune) trait {
	lower := unicode.ToLower(r)
	t := trait(lower)
	switch {
	case unicode.Is(unicode.Han, r):
		t |= alone
	case unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r):
		t |= inWord
	}
	if lower != r {
		t |= capital
	}
	if r == 'Σ' || r == 'İ' {
		t |= contextual
	}
	if isInvisible(r) || isTypographic(r) || r == 'İ' || r == '\u0307' {
		t |= respelt
	}
	if s := string(r); !norm.NFC.PropertiesString(s).BoundaryBefore() || !norm.NFC.IsNormalString(s) {
		t |= unstable
	}
	return t
}

type unicodeScratch struct {
	lower   *cases.Caser
	changed []byte
}

// appendUnicode appends the words of a run whose ASCII is all letters and digits, in the wanted case.
func (s *Splitter) appendUnicode(words []string, run string) []string {
	start, seen := 0, trait(0)
	joining := inWord | respelt
	if s.keepSpelling {
		joining = inWord
	}
	for i := 0; i < len(run); {
		r, width := utf8.DecodeRuneInString(run[i:])
		t := traitOf(r)
		if t&joining != 0 {
			seen |= t
			i += width
			continue
		}
		if start < i {
			words = s.appendWord(words, run[start:i], seen)
		}
		if t&alone != 0 {
			words = append(words, s.normalise(run[i:i+width], t))
		} else if width == 1 {
			s.Invalid++
		}
		i += width
		start, seen = i, 0
	}
	if start < len(run) && seen == 0 {
		words = append(words, run[start:])
	} else if start < len(run) {
		words = s.appendWord(words, run[start:], seen)
	}
	return words
}

// appendWord appends a word, given the traits of all its characters, unless they are all invisible.
func (s *Splitter) appendWord(words []string, word string, seen trait) []string {
	if seen&respelt == 0 || s.keepSpelling {
		return append(words, s.normalise(word, seen))
	}
	word = s.normalise(respell(word), seen|unstable)
	if !s.KeepCase && strings.Contains(word, dottedI) {
		word = norm.NFC.String(strings.ReplaceAll(word, dottedI, "i"))
	}
	if word == "" {
		return words
	}
	return append(words, word)
}

// normalise gives a word its case and form, given the traits of all its characters.
func (s *Splitter) normalise(word string, seen trait) string {
	w := &s.unicode
	switch {
	case s.KeepCase || seen&capital == 0:
	case seen&contextual != 0:
		if w.lower == nil {
			w.lower = new(cases.Lower(language.Und))
		}
		word = w.lower.String(word)
		seen = unstable
	default:
		w.changed = w.changed[:0]
		for _, r := range word {
			w.changed = utf8.AppendRune(w.changed, rune(traitOf(r)&lowerCase))
		}
		word = view.String(append(s.allocate(len(w.changed))[:0], w.changed...))
	}
	if seen&unstable != 0 {
		return norm.NFC.String(word)
	}
	return word
}
