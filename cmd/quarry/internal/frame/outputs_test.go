package frame

import (
	"math"
	"strings"
	"testing"
)

func TestControlCharactersAreEscapedOnATerminal(t *testing.T) {
	const text, want = "é\t\x1b[31m\r\n\n\xff\a", "é\t" + `\x1b[31m\r` + "\n\n" + `\xff\a`
	var shown strings.Builder
	if n, err := (escapingWriter{&shown}).Write([]byte(text)); n != len(text) || err != nil || shown.String() != want {
		t.Errorf("got %q, %d, %v; want %q", shown.String(), n, err, want)
	}
}

func TestASummaryValueThatIsNotFiniteIsNull(t *testing.T) {
	var r Run
	Record(&r, "alone", math.NaN())
	Record(&r, "listed", []float64{1, math.Inf(1)})
	if r.encodeErr != nil || string(r.fields[0].value) != "null" || string(r.fields[1].value) != "null" {
		t.Errorf("got %s, %v", r.fields, r.encodeErr)
	}
}
