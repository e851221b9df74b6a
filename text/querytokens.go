package text

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The tokens that mark the word or group after them.
const (
	required = "+"
	excluded = "-"
)

// queryTokens cuts a query into operators, brackets, signs and words. What other
// search tools give a meaning that an index cannot answer is refused, not read as words.
func queryTokens(query string) (tokens []string, err error) {
	if strings.ContainsAny(query, `"“”„«»`) {
		return nil, errors.New("an index holds no positions, so it cannot find a quoted phrase; join the words with AND")
	}
	// A bracket keeps what is before it, which may be its sign.
	spaced := strings.NewReplacer("(", "( ", ")", " ) ", "&&", " AND ", "||", " OR ", "|", " OR ").Replace(query)
	for field := range strings.FieldsSeq(spaced) {
		word := strings.TrimLeft(field, "+-!−–")
		switch sign := field[:len(field)-len(word)]; {
		case field == "&":
			word = "AND"
		case field == "!":
			word = "NOT"
		case word == "" && (sign == required || sign == excluded):
			return nil, fmt.Errorf("the query has a %s alone; put it straight before a word, or leave it out", sign)
		case word == "":
			word = field
		case strings.HasSuffix(sign, required):
			tokens = append(tokens, required)
		case sign != "":
			tokens = append(tokens, excluded)
		}
		word, opens := strings.CutSuffix(word, "(")
		if err := refuseUnsupported(word); err != nil {
			return nil, err
		}
		if word != "" {
			tokens = append(tokens, word)
		}
		if opens {
			tokens = append(tokens, "(")
		}
	}
	return tokens, nil
}

var unsupportedSyntax = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"a wildcard can only be a * at the end of a word":          regexp.MustCompile(`^\*|\*[^*]|^[^/]*\?[\pL\pN][^=]*$`),
		"there is no fuzzy search; end the word in * for a prefix": regexp.MustCompile(`~[\d.]*$`),
		"words cannot be given weights":                            regexp.MustCompile(`\^[\d.]+$`),
		"an index has no fields; give the word alone":              regexp.MustCompile(`^\pL+:\pL`),
		"an index holds no positions; join the words with AND":     regexp.MustCompile(`^(NEAR|ADJ|AROUND)(/?\d+)?$`),
		"the operators are AND, OR and NOT":                        regexp.MustCompile(`^(XOR|ANDNOT|AND_NOT)$`),
	}
})

func refuseUnsupported(word string) error {
	patterns := unsupportedSyntax()
	for _, reason := range slices.Sorted(maps.Keys(patterns)) {
		if patterns[reason].MatchString(word) {
			return fmt.Errorf("the query has %.60q: %s", word, reason)
		}
	}
	return nil
}
