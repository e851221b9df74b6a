package jsonline

import (
	"bytes"

	"github.com/quarry/quarry/internal/view"
)

// AppendMembers appends the members of a JSON array: a string's text, an empty string for null, and otherwise
// the JSON itself. Given a key, it appends that field of each member. It reports whether text is such an array.
func AppendMembers(members []string, text, key string) (_ []string, isArray bool) {
	if text == "" || text[0] != '[' {
		return nil, false
	}
	s := Scanner{text: view.Bytes(text)}
	for more := s.Enter(); more; more = s.Next(']') {
		if key == "" || s.Peek() != '{' {
			members = append(members, nextMember(&s, text))
			continue
		}
		member := ""
		for more := s.Enter(); more; more = s.Next('}') {
			if string(s.Key()) == key {
				member = nextMember(&s, text)
			} else {
				s.Value()
			}
		}
		members = append(members, member)
	}
	return members, s.Finish() == nil
}

// nextMember reads a value of the text that s scans.
func nextMember(s *Scanner, text string) string {
	value := s.Value()
	switch end := s.Offset(); {
	case value[0] == 'n', value[0] == 'N':
		return ""
	case value[0] != '"':
		return text[end-len(value) : end]
	case bytes.IndexByte(value, '\\') < 0:
		return text[end-len(value)+1 : end-1]
	}
	return string(AppendString(nil, value))
}
