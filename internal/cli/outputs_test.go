package cli

import (
	"strings"
	"testing"
)

func TestATerminalObeysOnlyTabsAndNewlines(t *testing.T) {
	const text, want = "é\t\x1b[31m\r\n\n\xff\a", "é\t" + `\x1b[31m\r` + "\n\n" + `\xff\a`
	var shown strings.Builder
	if n, err := (escapingWriter{&shown}).Write([]byte(text)); n != len(text) || err != nil || shown.String() != want {
		t.Errorf("got %q, %d, %v; want %q", shown.String(), n, err, want)
	}
}
