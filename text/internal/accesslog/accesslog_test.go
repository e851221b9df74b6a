package accesslog

import (
	"strings"
	"testing"
)

const logTime = " [03/Mar/2025:09:14:02 +0000] "

var logCases = []struct{ line, want string }{
	{`] "GET /cut HTTP/1.1" 200 12`, ""},
	{`192.0.2.1 - -` + logTime + `"GET /a?b=1 HTTP/1.1" 200 5 "http://r/" "agent \"x\""`, `192.0.2.1|/a?b=1|200|http://r/`},
	{`2001:db8::1 - -` + logTime + `"HEAD / HTTP/2" 304 -` + "\r\n", `2001:db8::1|/|304|-`},
	{`h - ""` + logTime + `"GET /q=\"x\" HTTP/1.0" 401 1 "a\"b\\" "-"`, `h|/q=\"x\"|401|a\"b\\`},
	{`h - two words` + logTime + `"GET /a b\x22 HTTP/1.1" 400 1 "" ""`, `h|/a b\x22|400|-`},
	{`h ident -` + logTime + `"M-SEARCH * HTTP/1.1" 405 1`, `h|*|405|-`},
	{`example.org:443 192.0.2.1 - -` + logTime + `"GET /old" 200 1 "-" "-" 0.003`, `192.0.2.1|/old|200|-`},
	{`192.0.2.1, 192.0.2.2 - -` + logTime + `"CONNECT example.org:443 HTTP/1.1" 405 1`, `192.0.2.1|example.org:443|405|-`},
	{`h - -` + logTime + `"GET / HTTP/1.1" 200 1 0.003 "http://r/" "agent"`, `h|/|200|http://r/`},
	{`h - -` + logTime + `"GET / HTTP/1.1" 200 1 "0.003" "http://r/" "agent"`, `h|/|200|http://r/`},
	{`h - -` + logTime + `"GET / HTTP/1.1" 200 1 urt="-" "http://r/" "agent"`, `h|/|200|http://r/`},
	{`h - -` + logTime + `"GET / HTTP/1.1" 200 1 12 "-" "http://bot/"`, `h|/|200|-`},
	{`h - -` + logTime + `"GET / HTTP/1.1" 200 1 12 "bot (+http://bot/)"`, `h|/|200|-`},
	{`Oct  1 22:14:15 web nginx[7]: 192.0.2.1 - ann` + logTime + `"GET / HTTP/1.1" 200 1`, `192.0.2.1|/|200|-`},
	{`web-1  | client.example - -` + logTime + `"GET / HTTP/1.1" 200 1`, `client.example|/|200|-`},
	{`<190>1 2025-03-03T09:14:02Z web nginx - - - ::1 - -` + logTime + `"GET / HTTP/1.1" 200 1`, `::1|/|200|-`},
	{`access.log:7:192.0.2.1 - -` + logTime + `"GET / HTTP/1.1" 200 1`, `192.0.2.1|/|200|-`},
	{`192.0.2.1 - [192.0.2.2] - -` + logTime + `"GET / HTTP/1.1" 200 1`, `192.0.2.1|/|200|-`},
	{`h - -` + logTime + `"-" 408 - "-" "-"`, `h||408|-`},
	{`h - -` + logTime + `"" 400 0 "-" "-"`, `h||400|-`},
	{`h - -` + logTime + `"\x16\x03 \x01 HTTP/1.1" 400 0`, `h||400|-`},
	{`h - -` + logTime + `"USER anonymous\r\n" 400 0`, `h||400|-`},
	{`h - -` + logTime + `"GET  HTTP/1.1" 400 0`, `h||400|-`},
	{`h - -` + logTime + `"GET /cut/sho`, ``},
	{`h - -` + logTime + `"GET / HTTP/1.1" 2000 1`, ``},
	{`[Mon Mar 03 09:14:02 2025] [error] no such file: "/a"`, ``},
}

func fieldsOf(line string) string {
	var e Entry
	var quotes []uint32
	for at, c := range []byte(line) {
		if c == '"' {
			quotes = append(quotes, uint32(at))
		}
	}
	if !e.Parse(line, 0, len(line), quotes) {
		return ""
	}
	return strings.Join([]string{e.Host(), e.Target(), e.Status(), e.Referrer()}, "|")
}

func TestLogEntries(t *testing.T) {
	for _, c := range logCases {
		if got := fieldsOf(c.line); got != c.want {
			t.Errorf("%s: got %s, want %s", c.line, got, c.want)
		}
	}
}

func FuzzLogEntry(f *testing.F) {
	for _, c := range logCases {
		f.Add(c.line)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	f.Fuzz(func(t *testing.T, anything string) {
		fieldsOf(anything)
		// Whatever a server has escaped comes back as it was written.
		value := "/" + escape.Replace(anything) + "."
		if got := fieldsOf(`h - -` + logTime + `"GET ` + value + ` HTTP/1.1" 200 1 "` + value + `" "-"`); got != "h|"+value+"|200|"+value {
			t.Errorf("%q was read as %q", value, got)
		}
	})
}
