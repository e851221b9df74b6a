package text

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/text/words"
)

// Limits on a query.
const (
	deepestQuery   = 32
	mostQueryWords = 1024
)

// A Query is a parsed search.
type Query struct {
	root  *clause // nil if no word is left to look for
	terms []queryTerm
}

type queryTerm struct {
	word string
	// prefix is set for word*. It then also finds stem, which is all that a stemmed index keeps of the word.
	prefix bool
	stem   string
	scores bool // It is asked for somewhere, not only ruled out.
}

func (t queryTerm) matches(word string) bool {
	return word == t.word || t.prefix && (strings.HasPrefix(word, t.word) || word == t.stem)
}

type operator int

const (
	hasTerm operator = iota
	allOf
	anyOf
	noneOf
)

type clause struct {
	operator operator
	term     int
	parts    []*clause
}

// Empty reports whether the query has no word that an index could hold, as when all are stop words.
func (q *Query) Empty() bool { return q.root == nil }

// ParseQuery reads words, AND, OR, NOT and parentheses. Options must be those of the index.
//
// Words side by side mean any of them, and bind tightest; then come NOT, AND and OR.
// "a NOT b" is "a AND NOT b". Something that makes several words, such as e-mail, needs them all.
// Among words side by side, +a is required, -a is excluded, and a* is any word that starts so.
func ParseQuery(query string, options words.Options) (*Query, error) {
	tokens, err := queryTokens(query)
	if err != nil {
		return nil, err
	}
	p := &queryParser{tokens: tokens}
	p.splitter.Options = options
	if len(p.tokens) == 0 {
		return nil, errors.New("the query is empty")
	}
	p.root = p.parseOr()
	if len(p.tokens) > 0 {
		p.fail("the query has a ) without a (")
	}
	return &p.Query, p.err
}

// A queryParser reads a query by recursive descent, with a method for each level of precedence.
type queryParser struct {
	Query
	tokens       []string
	splitter     words.Splitter
	depth, words int
	negated      bool
	err          error
}

func (p *queryParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.tokens = nil
}

func (p *queryParser) at(tokens ...string) bool {
	return len(p.tokens) > 0 && slices.Contains(tokens, p.tokens[0])
}

func (p *queryParser) take(token string) bool {
	found := p.at(token)
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *queryParser) parseOr() *clause {
	parts := []*clause{p.parseAnd()}
	for p.take("OR") {
		parts = append(parts, p.parseAnd())
	}
	return join(anyOf, parts...)
}

func (p *queryParser) parseAnd() *clause {
	parts := []*clause{p.parseNot()}
	for p.take("AND") || p.at("NOT") {
		parts = append(parts, p.parseNot())
	}
	return join(allOf, parts...)
}

func (p *queryParser) parseNot() *clause {
	if !p.take("NOT") {
		return p.parseWords()
	}
	p.negated = !p.negated
	inner := p.nested(p.parseNot)
	p.negated = !p.negated
	return join(noneOf, inner)
}

// parseWords reads words side by side. Once one is required, the plain ones only add to the score.
func (p *queryParser) parseWords() *clause {
	var plain, needed, unwanted []*clause
	for first := true; first || p.atOperand(); first = false {
		switch {
		case p.take(required):
			needed = append(needed, p.parseOperand())
		case p.take(excluded):
			p.negated = !p.negated
			unwanted = append(unwanted, p.parseOperand())
			p.negated = !p.negated
		default:
			plain = append(plain, p.parseOperand())
		}
	}
	return join(allOf, cmp.Or(join(allOf, needed...), join(anyOf, plain...)), join(noneOf, unwanted...))
}

func (p *queryParser) atOperand() bool { return len(p.tokens) > 0 && !p.at("AND", "OR", "NOT", ")") }

func (p *queryParser) parseOperand() *clause {
	switch {
	case len(p.tokens) == 0:
		p.fail("the query needs a word at its end")
	case !p.atOperand():
		p.fail("the query needs a word before %s", p.tokens[0])
	case p.take("("):
		group := p.nested(p.parseOr)
		if !p.take(")") {
			p.fail("the query has a ( without a )")
		}
		return group
	default:
		return p.word()
	}
	return nil
}

func (p *queryParser) nested(parse func() *clause) *clause {
	p.depth++
	if p.depth > deepestQuery {
		p.fail("the query is nested more than %d deep", deepestQuery)
	}
	defer func() { p.depth-- }()
	return parse()
}

func (p *queryParser) word() *clause {
	found := p.termsOf(p.tokens[0])
	p.tokens = p.tokens[1:]
	p.words += len(found)
	if p.words > mostQueryWords {
		p.fail("the query has more than %d words", mostQueryWords)
		return nil
	}
	var parts []*clause
	for _, term := range found {
		i := slices.IndexFunc(p.terms, func(t queryTerm) bool { return t.word == term.word && t.prefix == term.prefix })
		if i < 0 {
			i = len(p.terms)
			p.terms = append(p.terms, term)
		}
		p.terms[i].scores = p.terms[i].scores || !p.negated
		parts = append(parts, &clause{operator: hasTerm, term: i})
	}
	return join(allOf, parts...)
}

// termsOf returns a token's words. A * makes the last a prefix, which is neither stemmed nor a stop word.
func (p *queryParser) termsOf(token string) (terms []queryTerm) {
	whole := p.splitter.Append(nil, token)
	asTyped := words.Splitter{Options: p.splitter.Options}
	asTyped.Stem, asTyped.StopWords = false, false
	if typed := asTyped.Append(nil, token); strings.HasSuffix(token, "*") && len(typed) > 0 {
		last := queryTerm{word: typed[len(typed)-1], prefix: true}
		if stems := p.splitter.Append(nil, last.word); len(stems) > 0 && len(whole) > 0 {
			last.stem, whole = stems[0], whole[:len(whole)-1]
		}
		terms = append(terms, last)
	}
	for _, word := range whole {
		terms = append(terms, queryTerm{word: word})
	}
	return terms
}

// join leaves out the parts that have no words.
func join(op operator, parts ...*clause) *clause {
	parts = slices.DeleteFunc(parts, func(c *clause) bool { return c == nil })
	switch {
	case len(parts) == 0:
		return nil
	case len(parts) == 1 && op != noneOf:
		return parts[0]
	}
	return &clause{operator: op, parts: parts}
}

// holds evaluates a clause on 64 documents, given the bits of those that have each term.
func (c *clause) holds(has []uint64) (documents uint64) {
	if c.operator == hasTerm {
		return has[c.term]
	}
	documents = c.parts[0].holds(has)
	for _, part := range c.parts[1:] {
		if c.operator == allOf {
			documents &= part.holds(has)
		} else {
			documents |= part.holds(has)
		}
	}
	if c.operator == noneOf {
		return ^documents
	}
	return documents
}
