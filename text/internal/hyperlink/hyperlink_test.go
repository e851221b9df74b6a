package hyperlink

import (
	"net/url"
	"strings"
	"testing"
)

var pageAddress = &url.URL{Scheme: "https", Host: "example.org", Path: "/d/page.html"}

var pageCases = []struct {
	page, want string
	unreadable int64
}{
	{`<A HREF=b.html#x><a href="../../c?x=1&amp;y=2"><area href='/'/>`, "~/d/b.html ~/c?x=1&y=2 ~/", 0},
	{`<a href=a><base target=_top><base href="/other/"><base href="/last/"><a href="#x">`, "~/other/a ~/other/", 0},
	{`<a href="#top"><a href=""><a name=x><a href="page.html#x">`, "~/d/page.html", 0},
	{`<a href="mailto:a@b"><a href="JavaScript:go()"><a href="tel:1"><link href=s.css><img src=i.png>`, "", 0},
	{`<!-- <a href=a> --><script>"<a href=b>"</script><noscript><a href=c></a></noscript>`, "~/d/c", 0},
	{`<a href="//EXAMPLE.org:443"><a href="HTTP://user:secret@example.com:8080/a/./b">`, "~/ http://example.com:8080/a/b", 0},
	{"<a href=' a b\n.html '><a href='a%20b.html'><a href='100%'><a href='s\\é'><a href='s/%c3%a9'>", "~/d/a%20b.html ~/d/a%20b.html ~/d/100%25 ~/d/s/%C3%A9 ~/d/s/%C3%A9", 0},
	{`<a href="http://[bad"><a href="http://"><a href=a%2Fb>`, "~/d/a%2Fb", 2},
}

func TestLinksOfAPage(t *testing.T) {
	for _, c := range pageCases {
		targets, unreadable := Targets(c.page, pageAddress)
		if got := strings.ReplaceAll(strings.Join(targets, " "), "https://example.org", "~"); got != c.want || unreadable != c.unreadable {
			t.Errorf("%s: got %s and %d unreadable, want %s and %d", c.page, got, unreadable, c.want, c.unreadable)
		}
	}
}

func FuzzPageLinks(f *testing.F) {
	for _, c := range pageCases {
		f.Add(c.page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		targets, _ := Targets(page, pageAddress)
		for _, target := range targets {
			if !strings.HasPrefix(target, "http") || strings.ContainsAny(target, "# \n") {
				t.Errorf("%q is not a whole address", target)
			}
		}
	})
}
