package jsonline

import (
	"bytes"

	"github.com/quarry/quarry/internal/view"
)

// AppendMembers appends the members of a JSON array, without nulls and empty strings: a
// string's text, and otherwise the JSON itself. It reports whether text is such an array.
func AppendMembers(members []string, text string) (_ []string, isArray bool) {
	if text == "" || text[0] != '[' {
		return nil, false
	}
	s := Scanner{text: view.Bytes(text)}
	for more := s.Enter(); more; more = s.Next(']') {
		value := s.Value()
		switch end := s.Offset(); {
		case value[0] == 'n', value[0] == 'N', string(value) == `""`:
		case value[0] != '"':
			members = append(members, text[end-len(value):end])
		case bytes.IndexByte(value, '\\') < 0:
			members = append(members, text[end-len(value)+1:end-1])
		default:
			members = append(members, string(AppendString(nil, value)))
		}
	}
	return members, s.Finish() == nil
}
