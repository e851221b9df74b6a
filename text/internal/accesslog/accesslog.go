// Package accesslog reads the lines of a web server's access log.
package accesslog

import (
	"cmp"
	"net/netip"
	"strings"
)

// An Entry is a line of an access log in Common or Combined format:
//
//	host ident user [time] "request" status size "referrer" "agent"
//
// Its parts keep the server's escapes.
type Entry struct {
	origin  string // all that comes before the request
	request string
	tail    string // from the status on
}

// Parse reports whether the line text[start:end] is in that format, given the places of its quotes in the text.
func (e *Entry) Parse(text string, start, end int, quotes []uint32) bool {
	// A user's name can hold quotes, but the request's comes straight after the time.
	for len(quotes) > 0 && (int(quotes[0])-start < len("[] ") || !strings.HasSuffix(text[start:quotes[0]], "] ")) {
		quotes = quotes[1:]
	}
	closing := 1
	for closing < len(quotes) && isEscaped(text, int(quotes[closing])) {
		closing++
	}
	if closing >= len(quotes) {
		return false
	}
	e.origin = text[start : quotes[0]+1]
	e.request = text[quotes[0]+1 : quotes[closing]]
	rest := text[quotes[closing]+1 : end]
	if len(rest) < 4 || rest[0] != ' ' || !isDigit(rest[1]) || !isDigit(rest[2]) || !isDigit(rest[3]) {
		return false
	}
	e.tail = rest[1:]
	return len(rest) == 4 || rest[4] <= ' '
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// isEscaped reports whether an odd number of backslashes comes before a place.
func isEscaped(s string, at int) (escaped bool) {
	for ; at > 0 && s[at-1] == '\\'; at-- {
		escaped = !escaped
	}
	return escaped
}

// closingQuote returns the place of the first quote that no backslash escapes, or -1.
func closingQuote(s string) int {
	for at := 0; ; at++ {
		next := strings.IndexByte(s[at:], '"')
		if next < 0 {
			return -1
		}
		at += next
		if !isEscaped(s, at) {
			return at
		}
	}
}

// Target returns what was asked for. It is empty if the client sent nothing, or something other than HTTP.
func (e *Entry) Target() string {
	request, method := e.request, 0
	for method < len(request) && (request[method]-'A' < 26 || method > 0 && (request[method] == '-' || request[method] == '_')) {
		method++
	}
	if method == 0 || method+1 >= len(request) || request[method] != ' ' {
		return ""
	}
	target := request[method+1:]
	last := len(target) - len(" HTTP/1.1")
	if last < 0 || target[last] != ' ' {
		last = strings.LastIndexByte(target, ' ')
	}
	if last >= 0 && strings.HasPrefix(target[last:], " HTTP/") {
		target = target[:last]
		if last > 0 && target[0] != ' ' && target[last-1] != ' ' {
			return target
		}
		return strings.Trim(target, " ")
	}
	// HTTP/0.9 names no version.
	if last < 0 && target[0] == '/' {
		return target
	}
	return ""
}

// Host returns the client. It is found from the time backwards, since anything may come before
// it: the server's name, or a prefix from syslog, Compose or grep.
func (e *Entry) Host() string {
	origin := strings.TrimLeft(e.origin, " \t")
	first, rest, _ := strings.Cut(origin, " ")
	if strings.HasPrefix(rest, "- - [") {
		return withoutFileName(first)
	}
	fields := strings.Fields(origin[:max(strings.LastIndex(origin, " ["), 0)])
	if len(fields) < 3 {
		return withoutFileName(first)
	}
	// A user's name can hold spaces, but the ident before it is nearly always a dash.
	host := len(fields) - 3
	for i := host; i >= 0; i-- {
		if fields[i] != "-" && fields[i+1] == "-" {
			host = i
			break
		}
	}
	for host > 0 && strings.HasSuffix(fields[host-1], ",") { // Proxies add themselves to a list.
		host--
	}
	client := withoutFileName(strings.TrimSuffix(fields[host], ","))
	if !isAddress(client) && fields[1] == "-" {
		return withoutFileName(first)
	}
	return client
}

func isAddress(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil
}

// withoutFileName returns the address in "access.log:7:192.0.2.1", and any other host as it is.
func withoutFileName(host string) string {
	for rest := host; strings.Contains(rest, ":") && !isAddress(rest); {
		_, rest, _ = strings.Cut(rest, ":")
		if isAddress(rest) {
			return rest
		}
	}
	return host
}

// Status returns the three digits of the status.
func (e *Entry) Status() string { return e.tail[:3] }

// Referrer returns "-" where there is none, as servers write it. It is the quoted field after
// the size. If something else is there, such as a time, it is the first quoted URL or dash.
func (e *Entry) Referrer() string {
	_, rest, _ := strings.Cut(e.tail, " ")
	_, rest, _ = strings.Cut(rest, " ")
	for inPlace := true; ; inPlace = false {
		before, quoted, _ := strings.Cut(rest, `"`)
		end := closingQuote(quoted)
		if end < 0 {
			return "-"
		}
		value := quoted[:end]
		rest = quoted[end+1:]
		switch {
		case inPlace && before == "" && !isTime(value):
			return cmp.Or(value, "-")
		case strings.HasSuffix(before, "=") && !strings.Contains(before, "refer"): // another field, by its name
		case value == "-" || startsWithScheme(value):
			return value
		}
	}
}

func isTime(value string) bool {
	return value != "" && isDigit(value[0]) && strings.Trim(value, "0123456789.,:+-/ TZmsu") == ""
}

func startsWithScheme(value string) bool {
	scheme, _, found := strings.Cut(value, "://")
	return found && !strings.Contains(scheme, " ")
}
