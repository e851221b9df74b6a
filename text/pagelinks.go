package text

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// UnreadableCounter is the session counter of the links that [PageLinks] could not read as URLs.
const UnreadableCounter = "backlinks.unreadable"

// PageLinks returns the links of HTML pages, as source and target. The pages are a table's
// first text column, and the page in row n is at addresses[n-1]. Nothing is fetched.
//
// A link is the href of an a or area element, resolved against the page's base and without
// its fragment. Jumps within a page, and schemes such as mailto, are no links.
func PageLinks(pages table.Data, addresses []string) table.Data {
	return table.Data{Blocks: findLinks.Apply(pages.Blocks, addresses), Text: []string{"source", "target"}}
}

var findLinks = mr.Define("backlinks.pages", func(addresses []string, pages mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapBlocks(pages, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Block]) error {
		for _, block := range blocks {
			for i, page := range block.Text[0] {
				row := block.Row(i)
				if row < 1 || row > int64(len(addresses)) {
					return fmt.Errorf("page %d has no address", row)
				}
				address, err := url.Parse(addresses[row-1])
				if err != nil {
					return err
				}
				targets, unreadable := linksOf(page, address)
				t.Count(UnreadableCounter, unreadable)
				source, sources := canonical(*address), make([]string, len(targets))
				for j := range sources {
					sources[j] = source
				}
				out.Emit(table.Block{Len: len(targets), Text: [][]string{sources, targets}})
			}
		}
		return nil
	})
})

func linksOf(page string, address *url.URL) (targets []string, unreadable int64) {
	base, references := referencesOf(page)
	root, self := address, canonical(*address)
	if resolved, err := address.Parse(tidy(base)); err == nil {
		root = resolved
	}
	for _, reference := range references {
		reference = tidy(reference)
		target, err := root.Parse(reference)
		switch {
		case err != nil:
			unreadable++
		case target.Opaque != "", target.Scheme != address.Scheme && !isWeb(target):
		case isWeb(target) && target.Host == "":
			unreadable++
		default:
			if link := canonical(*target); reference != "" || link != self {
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
	for tokens := html.NewTokenizer(strings.NewReader(page)); ; {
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
			if key, value, more = tokens.TagAttr(); string(key) != "href" {
				continue
			}
			if more = false; tag == atom.Base {
				base, hasBase = string(value), true
			} else {
				references = append(references, string(value))
			}
		}
	}
}

// tidy drops the fragment, and forgives what browsers do: spaces around a reference,
// line breaks in it, backslashes in its path, and percent signs that escape nothing.
func tidy(reference string) string {
	reference, _, _ = strings.Cut(strings.TrimFunc(reference, func(r rune) bool { return r <= ' ' }), "#")
	var tidied []byte
	inQuery := false
	for i, b := range []byte(reference) {
		switch inQuery = inQuery || b == '?'; {
		case b == '\t' || b == '\n' || b == '\r':
		case b == '\\' && !inQuery:
			tidied = append(tidied, '/')
		case b == '%' && !inQuery && !startsWithHex(reference[i+1:]), b == ' ', inQuery && b > '~':
			tidied = fmt.Appendf(tidied, "%%%02X", b)
		default:
			tidied = append(tidied, b)
		}
	}
	return string(tidied)
}

func startsWithHex(s string) bool {
	return len(s) >= 2 && strings.Trim(s[:2], "0123456789abcdefABCDEF") == ""
}

// canonical gives one spelling to addresses that certainly name the same page. It leaves out a user's name and password.
func canonical(u url.URL) string {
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
