package text_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/text"
)

func TestPagesAreAtTheirPathsBelowTheInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"site/a.html", "site/docs/b.htm.gz", "site/style.css", "v[1]/c.html"} {
		testkit.Check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		testkit.Check(t, os.WriteFile(name, []byte("<p>"), 0o600))
	}
	for _, c := range []struct{ inputs, base, want string }{
		{"site", "/", "/a.html /docs/b.htm"},
		{"site/*/*", "/x/index.html", "/x/index.html"},
		{"site/*/*", "/x/", "/x/docs/b.htm"},
		{"v[1]", "/", "/c.html"},
		{"site/docs v[1]", "/", "/site/docs/b.htm /v%5B1%5D/c.html"},
		{"-", "/x/", "/x/"},
	} {
		site, err := text.ListSite(testkit.Session(t), strings.Fields(c.inputs))
		testkit.Check(t, err)
		if got := strings.Join(site.Addresses(&url.URL{Path: c.base}), " "); got != c.want {
			t.Errorf("%s at %s: got %s, want %s", c.inputs, c.base, got, c.want)
		}
	}
}
