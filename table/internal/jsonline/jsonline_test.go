package jsonline

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzScanner holds the scanner to the standard library's idea of JSON.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -0.5e+3, true, null], "b\n": {}}`, `"\ud83d\ude00 \ud83d\u0041 \u00e9\/"`, ` [ ] `,
		`{"a":1,}`, `[01]`, `[1.]`, `[1e]`, `"\x"`, `"\u12g4"`, "\"\t\"", `{"a" 1}`, `[1}`, `{} {}`, `nul`, "1\x00", ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var s Scanner
		s.Reset(line)
		value := s.Value()
		err := s.Finish()
		if bytes.Contains(line, []byte("NaN")) || bytes.Contains(line, []byte("Infinity")) || s.depth > maxDepth {
			return
		}
		if (err == nil) != json.Valid(line) {
			t.Fatalf("%q: %v", line, err)
		}
		var want string
		if err == nil && value[0] == '"' && utf8.Valid(line) && json.Unmarshal(line, &want) == nil {
			if got := string(AppendString(nil, value)); got != want {
				t.Fatalf("%q is %q, not %q", line, want, got)
			}
		}
	})
}

func TestNestingHasALimit(t *testing.T) {
	for depth, fits := range map[int]bool{maxDepth: true, maxDepth + 1: false, 1 << 20: false} {
		var s Scanner
		s.Reset([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)))
		s.Value()
		if err := s.Finish(); (err == nil) != fits || !fits && !strings.Contains(err.Error(), "limit") {
			t.Errorf("depth %d: %v", depth, err)
		}
	}
}
