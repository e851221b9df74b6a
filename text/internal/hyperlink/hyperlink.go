// Package hyperlink finds the links in an HTML page, and gives each address one spelling.
package hyperlink

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Targets returns the addresses that a page links to, and the number of its links that are not URLs.
func Targets(page string, address *url.URL) (targets []string, unreadable int64) {
	base, references := referencesOf(page)
	root := address
	self := Canonical(*address)
	if resolved, err := address.Parse(cleanReference(base)); err == nil {
		root = resolved
	}
	for _, reference := range references {
		reference = cleanReference(reference)
		target, err := root.Parse(reference)
		switch {
		case err != nil:
			unreadable++
		case target.Opaque != "", target.Scheme != address.Scheme && !isWeb(target):
		case isWeb(target) && target.Host == "":
			unreadable++
		default:
			if link := Canonical(*target); reference != "" || link != self {
				targets = append(targets, link)
			}
		}
	}
	return targets, unreadable
}

func isWeb(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// referencesOf returns the page's first base, which holds for all its links, and those links.
func referencesOf(page string) (base string, references []string) {
	hasBase := false
	tokens := html.NewTokenizer(strings.NewReader(page))
	for {
		kind := tokens.Next()
		if kind == html.ErrorToken {
			return base, references
		}
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		name, more := tokens.TagName()
		tag := atom.Lookup(name)
		if tag == atom.Noscript {
			tokens.NextIsNotRawText() // No script runs here.
		}
		for more && (tag == atom.A || tag == atom.Area || tag == atom.Base && !hasBase) {
			var key, value []byte
			key, value, more = tokens.TagAttr()
			if string(key) != "href" {
				continue
			}
			more = false
			if tag == atom.Base {
				base = string(value)
				hasBase = true
			} else {
				references = append(references, string(value))
			}
		}
	}
}

// cleanReference drops the fragment, and forgives what browsers do: spaces around a reference,
// line breaks in it, backslashes in its path, and percent signs that escape nothing.
func cleanReference(reference string) string {
	reference, _, _ = strings.Cut(strings.TrimFunc(reference, func(r rune) bool { return r <= ' ' }), "#")
	var cleaned []byte
	inQuery := false
	for i, b := range []byte(reference) {
		inQuery = inQuery || b == '?'
		switch {
		case b == '\t' || b == '\n' || b == '\r':
		case b == '\\' && !inQuery:
			cleaned = append(cleaned, '/')
		case b == '%' && !inQuery && !startsWithHex(reference[i+1:]), b == ' ', inQuery && b > '~':
			cleaned = fmt.Appendf(cleaned, "%%%02X", b)
		default:
			cleaned = append(cleaned, b)
		}
	}
	return string(cleaned)
}

func startsWithHex(s string) bool {
	return len(s) >= 2 && strings.Trim(s[:2], "0123456789abcdefABCDEF") == ""
}

// Canonical gives one spelling to addresses that certainly name the same page. It leaves out a user's name and password.
func Canonical(u url.URL) string {
	u.User, u.Fragment, u.RawFragment = nil, "", ""
	u.Host = strings.ToLower(u.Host)
	if port := u.Port(); u.Scheme == "http" && port == "80" || u.Scheme == "https" && port == "443" {
		u.Host = strings.TrimSuffix(u.Host, ":"+port)
	}
	if !strings.Contains(strings.ToUpper(u.RawPath), "%2F") {
		u.RawPath = ""
	}
	if u.Host != "" {
		u.Path = cmp.Or(u.Path, "/")
	}
	return u.String()
}
