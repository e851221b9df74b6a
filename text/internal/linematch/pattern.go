// Package linematch finds the lines of a text that match a regular expression, in time
// linear in the text. A vector prefilter skips to bytes that every match must hold, and a
// lazily built automaton decides there.
package linematch

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Options say how patterns are read.
type Options struct {
	IgnoreCase bool
	// Fixed takes a pattern as plain text.
	Fixed bool
	// Words asks for a match that no letter, mark, digit or underscore adjoins.
	Words bool
	// Lines asks for a match of the whole line.
	Lines bool
}

// A Pattern is compiled and read-only.
type Pattern struct {
	program *syntax.Prog
	filter  *filter // nil if no bytes are rare enough to pay
}

// Compile takes patterns in RE2 syntax with what grep -E adds to it, one on each line.
// A line of text matches if any of them does.
func Compile(patterns string, options Options) (*Pattern, error) {
	flags := syntax.Perl
	if options.IgnoreCase {
		flags |= syntax.FoldCase
	}
	var branches []string
	for pattern := range strings.SplitSeq(patterns, "\n") {
		if options.Fixed {
			pattern = regexp.QuoteMeta(pattern)
		}
		pattern, err := translate(escapeInvalidBytes(pattern))
		if err != nil {
			return nil, err
		}
		// Parsed alone, no pattern can close a bracket that another opened.
		if _, err := syntax.Parse(pattern, flags); err != nil {
			return nil, explain(err)
		}
		branches = append(branches, "(?:"+pattern+")")
	}
	core, err := syntax.Parse(strings.Join(branches, "|"), flags)
	if err != nil {
		return nil, explain(err)
	}
	if sortBranches(core) {
		if trie, err := syntax.Parse(core.String(), syntax.Perl); err == nil { // It can be too deep for the parser.
			core = trie
		}
	}
	groups := core.CapNames()
	core = core.Simplify()
	whole := core
	switch {
	case options.Lines:
		whole = between(`^`, core, `\r?$`)
	case options.Words:
		whole = between(`^|[^`+wordClass+`]`, core, `$|[^`+wordClass+`]`)
	}
	program, err := syntax.Compile(whole)
	if err != nil {
		return nil, err
	}
	assertWordEdges(program, groups)
	return &Pattern{program, newFilter(core, whole)}, nil
}

// manyBranches is where a list of words is worth parsing twice.
const manyBranches = 32

// sortBranches orders long alternations, and reports whether there were any. The parser joins
// the starts of neighbours, so it then makes a trie, whose states are small and quick to build.
func sortBranches(re *syntax.Regexp) (found bool) {
	if re.Op != syntax.OpAlternate || len(re.Sub) < manyBranches {
		for _, sub := range re.Sub {
			found = sortBranches(sub) || found
		}
		return found
	}
	printed := map[*syntax.Regexp]string{}
	for _, sub := range re.Sub {
		printed[sub] = sub.String()
	}
	slices.SortFunc(re.Sub, func(a, b *syntax.Regexp) int { return strings.Compare(printed[a], printed[b]) })
	return true
}

func explain(err error) error {
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("the pattern is not RE2 syntax: %s in `%.60s`", bad.Code, bad.Expr)
	}
	return err
}

func between(before string, core *syntax.Regexp, after string) *syntax.Regexp {
	first, _ := syntax.Parse(before, syntax.Perl) // Both are constants.
	last, _ := syntax.Parse(after, syntax.Perl)
	return &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{first, core, last}}
}

// An invalid byte is one that is not UTF-8. In pattern and text alike it stands for
// the surrogate invalidByteBase + its value, which no valid text holds.
const invalidByteBase = 0xdc00

func isInvalidByte(r rune) bool {
	return r >= invalidByteBase+utf8.RuneSelf && r <= invalidByteBase+0xff
}

func decode(text []byte) (rune, int) {
	r, width := utf8.DecodeRune(text)
	if r == utf8.RuneError && width == 1 {
		r = invalidByteBase + rune(text[0])
	}
	return r, width
}

func escapeInvalidBytes(pattern string) string {
	var printed []byte
	for rest := []byte(pattern); len(rest) > 0; {
		r, width := decode(rest)
		if isInvalidByte(r) {
			printed = fmt.Appendf(printed, `\x{%x}`, r)
		} else {
			printed = append(printed, rest[:width]...)
		}
		rest = rest[width:]
	}
	return string(printed)
}

// A Matcher applies a pattern for one goroutine, and gets faster as it is used.
type Matcher struct {
	filter *filter
	dfa    *automaton
}

// NewMatcher returns a matcher of the pattern.
func (p *Pattern) NewMatcher() *Matcher { return &Matcher{p.filter, newAutomaton(p.program)} }

// Next returns the first line of text that matches, without its newline, or -1 and -1.
func (m *Matcher) Next(text []byte) (start, end int) {
	at := m.find(text)
	if at < 0 {
		return -1, -1
	}
	end = bytes.IndexByte(text[at:], '\n')
	if end < 0 {
		end = len(text) - at
	}
	return lineStart(text[:at]), at + end
}

// lineStart returns where the last line of text starts. The library's backward search
// goes a byte at a time, so its forward one first passes over what has no newline.
func lineStart(text []byte) int {
	const stride = 64
	for len(text) > stride && bytes.IndexByte(text[len(text)-stride:], '\n') < 0 {
		text = text[:len(text)-stride]
	}
	return bytes.LastIndexByte(text, '\n') + 1
}

// After a skip of under shortSkip bytes the filter is likely to pass again soon, so the automaton reads unfilteredBytes alone.
const shortSkip, unfilteredBytes = 8, 64

// find returns a place in the first line that matches, or at its end, or -1.
func (m *Matcher) find(text []byte) int {
	for from := 0; from < len(text); {
		start, until := from, len(text)
		if m.filter != nil {
			start, until = m.filter.next(text, from)
			if start < 0 {
				break
			}
			if until-from < shortSkip {
				until += unfilteredBytes
			}
		}
		var matched bool
		from, matched = m.dfa.scan(text, start, until)
		if matched {
			return from
		}
	}
	return -1
}
