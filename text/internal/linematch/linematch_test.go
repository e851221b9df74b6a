package linematch

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
)

func matchingLines(p *Pattern, text string) (lines []string) {
	for m, rest := p.NewMatcher(), []byte(text); ; {
		start, end := m.Next(rest)
		if start < 0 {
			return lines
		}
		lines = append(lines, string(rest[start:end]))
		rest = rest[min(end+1, len(rest)):]
	}
}

// compareWithRegexp checks a pattern against the standard library, a line at a time.
func compareWithRegexp(t *testing.T, pattern, text string, options Options) {
	t.Helper()
	p, err := Compile(pattern, options)
	testkit.Check(t, err)
	// The standard library knows only ASCII words, and no CRLF. TestCases has those.
	if regexp.MustCompile(`\\[bBwW]|\[:`).MatchString(pattern) {
		text = regexp.MustCompile(`[^\x00-\x7f]`).ReplaceAllString(text, "—")
	}
	if options.Lines || strings.Contains(pattern, "$") {
		text = strings.ReplaceAll(text, "\r", "")
	}
	plain := "(?:" + pattern + ")"
	if options.IgnoreCase {
		plain = "(?i:" + pattern + ")"
	}
	if options.Lines {
		plain = "^" + plain + "$"
	} else if options.Words {
		plain = `(^|[^\pL\pM\p{Nd}_])` + plain + `($|[^\pL\pM\p{Nd}_])`
	}
	oracle, err := regexp.Compile(plain)
	if err != nil {
		t.Skip("the pattern cannot be put in brackets")
	}
	var want []string
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if oracle.MatchString(line) {
			want = append(want, line)
		}
	}
	if got := matchingLines(p, text); !slices.Equal(got, want) {
		t.Fatalf("%q with %+v on %.2000q:\ngot  %.200q\nwant %.200q", pattern, options, text, got, want)
	}
}

func randomPattern(random *rand.Rand, depth int) string {
	atoms := []string{"q", "z", "k", "s", "qz", "zks", "Q", "é", "Ж", "中", " ", ".", "[qz]", "[^q]", `\w`, `\pL`, `\s`, "[é-ж]", `\p{Han}`, `[^\x00-\x7f]`, "^", "$", `\b`, `\B`, ""}
	if depth == 0 {
		return atoms[random.IntN(len(atoms))]
	}
	a := randomPattern(random, depth-1)
	b := randomPattern(random, random.IntN(depth))
	switch random.IntN(6) {
	case 0:
		return "(" + a + "|" + b + ")"
	case 1:
		return "(" + a + ")" + []string{"*", "+", "?", "{2}", "{1,3}"}[random.IntN(5)]
	}
	return a + b
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"q", "z", "k", "s", "qz", "zks", "Q", "S", "\u212a", "ſ", "é", "É", "ж", "Ж", "中", " ", " ", "_", "\n", "\r", "\xff", "\xa9"}
	for i := range 4000 {
		var text strings.Builder
		for range random.IntN(300) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		options := Options{IgnoreCase: i%3 == 0, Words: i%17 == 0, Lines: i%23 == 0}
		compareWithRegexp(t, randomPattern(random, 1+i%4), text.String(), options)
	}
}

func TestLongListsOfBranches(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	word := func(pieces ...string) (w string) {
		for range 3 + random.IntN(3) {
			w += pieces[random.IntN(len(pieces))]
		}
		return w
	}
	for i := range 60 {
		var branches, lines []string
		for range 3 * manyBranches {
			branches = append(branches, word("k", "s", "K", "é", "ж", "(?i:k)", "(?i:s)", "[ks]", `\.`, `\b`))
			lines = append(lines, word("k", "s", "K", "S", "\u212a", "é", "Ж", "ж", ".", " "))
		}
		options := Options{IgnoreCase: i%3 == 0, Words: i%4 == 0, Lines: i%5 == 0}
		compareWithRegexp(t, "("+strings.Join(branches, "|")+")s?", strings.Join(lines, "\n"), options)
	}
}

func TestMoreStatesThanTheCacheHolds(t *testing.T) {
	threshold.Shrink(t)
	t.Run("lists", TestLongListsOfBranches)
	random := rand.New(rand.NewPCG(3, 4))
	var text strings.Builder
	for i := range 30_000 {
		text.WriteString([]string{"a", "é"}[random.IntN(2)])
		if i%500 == 0 {
			text.WriteByte('\n')
		}
	}
	compareWithRegexp(t, "a[aé]{20}$", text.String(), Options{})
}

func TestCases(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		options       Options
		want          []string
	}{
		{"caf\xe9", "café\ncaf\xe9\ncaf\xe8\ncaf\ufffd", Options{}, []string{"caf\xe9"}},
		{"\ufffd", "\xff\n\ufffd", Options{}, []string{"\ufffd"}},
		{"a.c\n(", "abc\na.c\nf(x)\n", Options{Fixed: true}, []string{"a.c", "f(x)"}},
		{"(?i)x\n\\Q.\nb", "X\nB\n.\nb", Options{}, []string{"X", ".", "b"}},
		{"", "a\n\nb\n", Options{}, []string{"a", "", "b"}},
		{"caf", "café\ncaf_\n(caf)", Options{Words: true}, []string{"(caf)"}},
		{`a\sb`, "a\nb", Options{}, nil},
		{`\<cut\>`, "cut\nuncut\na cut.\ncuts\nécut\ncuté\n<cut>", Options{}, []string{"cut", "a cut.", "<cut>"}},
		{`\>cut|cut\<`, "a cut b", Options{}, nil},
		{`\<é\w+\>`, "un été\nbébé", Options{}, []string{"un été"}},
		{`\bété\b`, "l'été\nrépété\nétés", Options{}, []string{"l'été"}},
		{`^[[:upper:]][[:alpha:]]+[\W]?$`, "Élan!\nélan\nÉ1", Options{}, []string{"Élan!"}},
		{`^fo{,2}$`, "f\nfoo\nfooo\nfo{,2}", Options{}, []string{"f", "foo"}},
		{`[$\<]\{,2}`, "${,2}\n<{,2}\n$", Options{}, []string{"${,2}", "<{,2}"}},
		{`\<a{,2}$`, "a\n\\<a{,2}$", Options{Fixed: true}, []string{`\<a{,2}$`}},
		{"one", "one\r\nones\r\none", Options{Lines: true}, []string{"one\r", "one"}},
		{"e$", "one\r\nones\r\n", Options{}, []string{"one\r"}},
		{`[^\r]$`, "one\r\ntwo\n", Options{}, []string{"two"}},
	} {
		p, err := Compile(c.pattern, c.options)
		testkit.Check(t, err)
		if got := matchingLines(p, c.text); !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.pattern, got, c.want)
		}
	}
	for _, pattern := range []string{"a)\n(b", "[:digit:]", "[[=e=]]", "[[.a.]]", `(a)\1`} {
		if _, err := Compile(pattern, Options{}); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}

func TestUsualPatternsAreFiltered(t *testing.T) {
	for _, pattern := range []string{"the", "(?i)mississippi", "(?i)привет", "error|warning|fatal", `\w+ing\b`, `\d{3}-\d{4}`, "a.*needle", `\p{Han}+`, `[^\x00-\x7f]`} {
		if p, err := Compile(pattern, Options{}); err != nil || p.filter == nil {
			t.Errorf("%s has no filter (%v)", pattern, err)
		}
	}
}

func FuzzMatch(f *testing.F) {
	grepOnly := regexp.MustCompile(`\n|\\[<>'\x60]|\{,|\[:[<>]`)
	f.Add(`\<[[:alpha:]\W]{,2}\>\Q$`, "é $", false, false)
	f.Add(`(qu|z)+\w*k\b`, "quick\nzk é\n", true, false)
	f.Add(`^[^é]{2,}x?$`, "ab\r\n\né", false, true)
	f.Fuzz(func(t *testing.T, pattern, text string, ignoreCase, words bool) {
		options := Options{IgnoreCase: ignoreCase, Words: words}
		p, err := Compile(pattern, options)
		if err != nil {
			return
		}
		if grepOnly.MatchString(pattern) || !utf8.ValidString(pattern) || !utf8.ValidString(text) {
			matchingLines(p, text) // The standard library has other rules for these.
			return
		}
		compareWithRegexp(t, pattern, text, options)
	})
}
