// Package jsonline walks one line of JSON in place, and writes JSON strings.
//
// The scanner builds no tree, so a line costs no memory however long it is, and it gives numbers
// as they were written, so that ids never pass through a float.
package jsonline

import (
	"bytes"
	"crypto/subtle"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/number"
)

// maxDepth is how deep arrays and objects may be nested.
const maxDepth = 256

// A Scanner reads values in order. After a syntax error it gives nothing more, so only Finish needs checking.
type Scanner struct {
	text      []byte
	at, depth int
	errorAt   int // from 1, or 0 for none
	key       []byte
}

// Reset starts on a line.
func (s *Scanner) Reset(line []byte) { *s = Scanner{text: line, key: s.key} }

// Finish returns an error unless the line was well-formed and has been read to its end.
func (s *Scanner) Finish() error {
	s.Peek()
	if s.at < len(s.text) {
		s.fail()
	}
	switch {
	case s.errorAt == 0:
		return nil
	case s.depth > maxDepth:
		return fmt.Errorf("the JSON is nested over the limit of %d levels", maxDepth)
	case s.errorAt > len(s.text):
		return errUnfinished
	}
	return syntaxError(s.errorAt)
}

var errUnfinished = errors.New("the line ends inside its JSON value, but JSON Lines has one object on each line")

type syntaxError int

func (at syntaxError) Error() string { return fmt.Sprintf("the JSON is not valid at byte %d", int(at)) }

func (s *Scanner) fail() {
	if s.errorAt == 0 {
		s.errorAt = s.at + 1
	}
	s.at = len(s.text)
}

// Peek returns the first byte of what comes next, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

// Enter steps into the array or object that Peek has shown, and reports whether it has a member.
func (s *Scanner) Enter() bool {
	const toClosing = ']' - '[' // and from one brace to the other
	closing := s.text[s.at] + toClosing
	s.at++
	s.depth++
	if s.depth > maxDepth {
		s.fail()
		return false
	}
	return s.Peek() != closing || s.Next(closing)
}

// Next steps past a member, and reports whether another comes before the closing bracket.
func (s *Scanner) Next(closing byte) bool {
	switch s.Peek() {
	case ',':
		s.at++
		return true
	case closing:
		s.at++
		s.depth--
	default:
		s.fail()
	}
	return false
}

// Key reads a member's name and colon. The name lasts until the next call.
func (s *Scanner) Key() []byte {
	if s.Peek() != '"' {
		s.fail()
		return nil
	}
	start := s.at
	escaped := s.skipString()
	key := s.text[start:s.at]
	if s.Peek() != ':' {
		s.fail()
		return nil
	}
	s.at++
	if escaped {
		s.key = AppendString(s.key[:0], key)
		return s.key
	}
	return key[1 : len(key)-1]
}

// Opening returns how a member with a key starts, as most writers spell it.
func Opening(key string) string {
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return ""
	}
	return `"` + key + `":`
}

// SkipOpening is a quick Key for a member that is expected. It does nothing if another comes next.
func (s *Scanner) SkipOpening(opening string) bool {
	s.Peek()
	rest := s.text[s.at:]
	if opening == "" || len(rest) < len(opening) || string(rest[:len(opening)]) != opening {
		return false
	}
	s.at += len(opening)
	return true
}

// Offset returns how much of the line has been read, or 0 after a syntax error.
func (s *Scanner) Offset() int {
	if s.errorAt != 0 {
		return 0
	}
	return s.at
}

var null = []byte("null")

// Value reads a whole value and returns its text, which is null after a syntax error.
func (s *Scanner) Value() []byte {
	first, start := s.Peek(), s.at
	switch first {
	case '"':
		s.skipString()
	case '[':
		for more := s.Enter(); more; more = s.Next(']') {
			s.Value()
		}
	case '{':
		for more := s.Enter(); more; more = s.Next('}') {
			s.Key()
			s.Value()
		}
	default:
		if !s.skipNumber() && !s.skipWord() {
			s.fail()
		}
	}
	if s.errorAt != 0 {
		return null
	}
	return s.text[start:s.at]
}

// skipWord also takes the three numbers that Python writes and JSON lacks.
func (s *Scanner) skipWord() bool {
	for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
		if rest := s.text[s.at:]; len(rest) >= len(word) && string(rest[:len(word)]) == word {
			s.at += len(word)
			return true
		}
	}
	return false
}

func (s *Scanner) skipNumber() bool {
	text, at := s.text, s.at
	if at == len(text) {
		return false
	}
	// A branch on the sign would often be mispredicted.
	start := at + subtle.ConstantTimeByteEq(text[at], '-')
	at = number.PastDigits(text, start)
	if at == start {
		return false
	}
	if at > start+1 && text[start] == '0' {
		at = start + 1
	}
	if at < len(text) && text[at] == '.' {
		start = at + 1
		at = number.PastDigits(text, start)
	}
	if at > start && at < len(text) && text[at]|0x20 == 'e' {
		start = at + 1
		if start < len(text) && (text[start] == '+' || text[start] == '-') {
			start++
		}
		at = number.PastDigits(text, start)
	}
	if at > start {
		s.at = at
	}
	return at > start
}

func (s *Scanner) skipString() (escaped bool) {
	text, at := s.text, s.at+1
	for ; at < len(text) && text[at] >= ' '; at++ {
		if text[at] == '"' {
			s.at = at + 1
			return escaped
		}
		if text[at] == '\\' {
			_, size := escape(text[at:])
			if size == 0 {
				break
			}
			escaped, at = true, at+size-1
		}
	}
	s.at = at
	s.fail()
	return false
}

// escape reads the escape that starts text. Its size is 0 if it is not one.
func escape(text []byte) (r rune, size int) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := bytes.IndexByte([]byte(letters), text[1]); i >= 0 {
		return rune(meanings[i]), 2
	}
	if len(text) >= 6 && text[1] == 'u' {
		if code, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(code), 6
		}
	}
	return 0, 0
}

// AppendString appends what a string that Value gave stands for. Half a surrogate pair is U+FFFD.
func AppendString(dst, quoted []byte) []byte {
	for rest := quoted[1 : len(quoted)-1]; ; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			return append(dst, rest...)
		}
		r, size := escape(rest[i:])
		if utf16.IsSurrogate(r) {
			low, lowSize := escape(rest[i+size:])
			r = utf16.DecodeRune(r, low)
			if r != utf8.RuneError {
				size += lowSize
			}
		}
		dst = utf8.AppendRune(append(dst, rest[:i]...), r)
		rest = rest[i+size:]
	}
}
