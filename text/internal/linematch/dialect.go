package linematch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// wordClass is the inside of a class of what isWordCharacter accepts.
const wordClass = `\pL\pM\p{Nd}_`

func isWordCharacter(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r) || r == '_'
}

// RE2 has no \< or \>. Each goes through its parser as an empty group with a
// name, and then becomes an assertion with a bit that RE2 does not use.
const (
	wordStartGroup, wordEndGroup = "linematch_word_start", "linematch_word_end"

	atWordStart = syntax.EmptyNoWordBoundary << 1
	atWordEnd   = syntax.EmptyNoWordBoundary << 2
)

// outsideClass and insideClass pair what grep -E reads in its own way with the RE2 for it.
var (
	outsideClass = [][2]string{
		{`\<`, `(?P<` + wordStartGroup + `>)`}, {`[[:<:]]`, `(?P<` + wordStartGroup + `>)`},
		{`\>`, `(?P<` + wordEndGroup + `>)`}, {`[[:>:]]`, `(?P<` + wordEndGroup + `>)`},
		{"\\`", `^`}, {`\'`, `$`},
		{`\w`, `[` + wordClass + `]`}, {`\W`, `[^` + wordClass + `]`},
	}
	insideClass = [][2]string{
		{`\w`, wordClass}, {`[:word:]`, wordClass}, {`[:alpha:]`, `\pL\pM`}, {`[:alnum:]`, `\pL\pM\p{Nd}`},
		{`[:upper:]`, `\p{Lu}`}, {`[:lower:]`, `\p{Ll}`},
	}
)

// translate rewrites a pattern of grep -E in RE2 syntax. What neither accepts is left for the parser to refuse.
func translate(pattern string) (string, error) {
	namesCR := strings.Contains(pattern, `\r`) || strings.Contains(pattern, "\r")
	var out strings.Builder
	for rest := pattern; rest != ""; {
		from, to := lookUp(outsideClass, rest)
		switch {
		case from != "":
		case rest[0] == '[':
			var err error
			if from, to, err = translateClass(rest); err != nil {
				return "", err
			}
		case lacksMinimum(rest):
			from, to = "{", "{0"
		case rest[0] == '$' && !namesCR:
			from, to = "$", `(?:\r?$)`
		case strings.HasPrefix(rest, `\Q`):
			quoted, _, closed := strings.Cut(rest[2:], `\E`)
			from, to = rest, regexp.QuoteMeta(quoted)
			if closed {
				from = rest[:len(quoted)+4]
			}
		default:
			from = firstItem(rest)
			to = from
		}
		out.WriteString(to)
		rest = rest[len(from):]
	}
	return out.String(), nil
}

func lookUp(pairs [][2]string, text string) (from, to string) {
	for _, pair := range pairs {
		if strings.HasPrefix(text, pair[0]) {
			return pair[0], pair[1]
		}
	}
	return "", ""
}

// firstItem returns a text's first byte, with the next if it is a backslash.
func firstItem(text string) string {
	if text[0] == '\\' && len(text) > 1 {
		return text[:2]
	}
	return text[:1]
}

// lacksMinimum reports whether a text starts with a repeat such as {,2}.
func lacksMinimum(text string) bool {
	bound, found := strings.CutPrefix(text, "{,")
	return found && strings.HasPrefix(strings.TrimLeft(bound, "0123456789"), "}")
}

// translateClass returns the bracketed class that starts a text, and its RE2.
func translateClass(text string) (class, translated string, err error) {
	rest := strings.TrimPrefix(strings.TrimPrefix(text[1:], "^"), "]") // A bracket that comes first is a member.
	var out strings.Builder
	out.WriteString(text[:len(text)-len(rest)])
	for rest != "" && rest[0] != ']' {
		from, to := lookUp(insideClass, rest)
		switch {
		case from != "":
		case strings.HasPrefix(rest, `\W`):
			from, to = `\W`, nonWordRanges()
		case bracketed(rest, "=") != "" || bracketed(rest, ".") != "":
			return "", "", errors.New("the pattern has [[=x=]] or [[.x.]], which depend on a locale; list the characters instead")
		default:
			from = cmp.Or(bracketed(rest, ":"), firstItem(rest))
			to = from
		}
		out.WriteString(to)
		rest = rest[len(from):]
	}
	if rest == "" {
		return text, text, nil
	}
	class = text[:len(text)-len(rest)+1]
	if bracketed(class, ":") == class && len(class) > len("[:x:]") {
		return "", "", fmt.Errorf("a named class needs two pairs of brackets: [%s], not %[1]s", class)
	}
	return class, out.String() + "]", nil
}

// bracketed returns the item such as [:digit:] that starts a text, given its mark, or else "".
func bracketed(text, mark string) string {
	end := strings.IndexByte(text, ']')
	if end < len("[:x:") || text[:2] != "["+mark || text[end-1:end] != mark {
		return ""
	}
	return text[:end+1]
}

func nonWordRanges() string {
	class, _ := syntax.Parse(`[^`+wordClass+`]`, syntax.Perl) // It is a constant.
	var ranges []byte
	for pair := range slices.Chunk(class.Rune, 2) {
		ranges = fmt.Appendf(ranges, `\x{%x}-\x{%x}`, pair[0], pair[1])
	}
	return string(ranges)
}

// assertWordEdges turns the groups that stand for \< and \> into assertions. Names are those of the groups, by number.
func assertWordEdges(program *syntax.Prog, names []string) {
	edges := map[string]syntax.EmptyOp{wordStartGroup: atWordStart, wordEndGroup: atWordEnd}
	for i, inst := range program.Inst {
		if inst.Op != syntax.InstCapture {
			continue
		}
		if edge := edges[names[inst.Arg/2]]; edge != 0 {
			program.Inst[i] = syntax.Inst{Op: syntax.InstEmptyWidth, Out: inst.Out, Arg: uint32(edge)}
		}
	}
}

// assertionsBetween returns the assertions that hold between characters of two contexts.
func assertionsBetween(before, after int) syntax.EmptyOp {
	holds := syntax.EmptyOpContext(contexts[before], contexts[after])
	switch {
	case before != wordContext && after == wordContext:
		holds |= atWordStart
	case before == wordContext && after != wordContext:
		holds |= atWordEnd
	}
	return holds
}
