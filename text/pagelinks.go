package text

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/internal/hyperlink"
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
				targets, unreadable := hyperlink.Targets(page, address)
				t.Count(UnreadableCounter, unreadable)
				sources := slices.Repeat([]string{hyperlink.Canonical(*address)}, len(targets))
				out.Emit(table.Block{Len: len(targets), Text: [][]string{sources, targets}})
			}
		}
		return nil
	})
})
