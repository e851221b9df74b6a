package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
)

func init() {
	register(command{
		name:    "backlinks",
		group:   graphs,
		meaning: "List what links to each page or node",
		about: `The input is a list of edges, source then target; or, with --base, a folder of HTML
pages. Nothing is fetched. The result has target, count and sources, with the most
linked first; a repeated link counts once. pagerank reads it with --backlinks.`,
		memory: "the sources of one target, and the largest page.",
		examples: []string{
			"quarry backlinks examples/roads.csv --top 3",
			"quarry backlinks examples/site --base https://example.org/ -o links.tsv",
			"quarry pagerank links.tsv --backlinks",
		},
		define: defineBacklinks,
	})
}

func defineBacklinks(r *run) func(context.Context) error {
	var base *url.URL
	parsedFlag(r.flags, &base, "base", "read HTML pages, whose folder is at this `URL`", func(address string) (*url.URL, error) {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Scheme == "" || parsed.Opaque != "" {
			return nil, errors.New("want a whole address, such as https://example.org/docs/")
		}
		return parsed, nil
	})
	return func(ctx context.Context) error {
		links, err := r.readLinks(ctx, base)
		if err != nil {
			return err
		}
		reversed, err := graph.Backlinks(ctx, links)
		if err != nil {
			return err
		}
		record(r, "edges", reversed.Edges)
		record(r, "targets", reversed.Targets)
		r.find("Found %s to %s.", count(reversed.Edges, "distinct link"), count(reversed.Targets, "target"))
		if n := r.session.Counter(text.UnreadableCounter); n > 0 {
			r.warn("left out " + count(n, "link") + " that could not be read as a URL")
		}
		r.barsOf("The most linked", "target", "count")
		fields := []table.Field{{Name: "target", Kind: table.Text}, {Name: "count", Kind: table.Int}, {Name: "sources", Kind: table.TextList}}
		mostLinked, err := reversed.Top(ctx, r.rowsWantedOrListed())
		if err != nil {
			return err
		}
		return r.emit(ctx, table.Result{Fields: fields, Batches: backlinkRows.Apply(mostLinked, mr.None{})})
	}
}

var backlinkRows = mr.Define("backlinks.rows", func(_ mr.None, links mr.Flow[graph.Backlink]) mr.Flow[table.Batch] {
	return table.Tabulate(links, func(_ *mr.Task, b graph.Backlink, row *table.Row) {
		row.Text(b.Target).Int(int64(len(b.Sources))).List(b.Sources)
	})
})

// readLinks returns the edges of a table or, if there is a base, the links of pages.
func (r *run) readLinks(ctx context.Context, base *url.URL) (table.Data, error) {
	site, err := r.listSite()
	if err != nil {
		return table.Data{}, err
	}
	if base == nil {
		if i := slices.IndexFunc(site.pages, isPage); i >= 0 && r.options.Format == "" {
			return table.Data{}, usagef("%s is a page; --base URL says where the pages are", site.pages[i])
		}
		return r.readEdges(ctx, "")
	}
	if len(site.pages) == 0 {
		return table.Data{}, fmt.Errorf("%s: there is no .html, .htm or .xhtml file", listed(r.inputs))
	}
	if r.inputs = site.pages; site.others > 0 {
		r.say("Passed over %s not named as HTML.", count(site.others, "file"))
	}
	in, err := r.openText(ctx)
	if err != nil {
		return table.Data{}, err
	}
	pages, err := in.Documents(ctx, table.DocumentOptions{PerFile: true})
	if err != nil {
		return table.Data{}, err
	}
	return text.PageLinks(pages, site.addresses(base)), nil
}
