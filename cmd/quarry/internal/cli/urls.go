package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
)

func init() {
	register(command{
		name:    "urls",
		group:   texts,
		meaning: "Count the requests in a web server's access log",
		about: `The log is in the Common or Combined format of Apache and nginx. The result has
url, or the field that --by names, and count, commonest first. Values stand as the
server wrote them. Lines that are not requests are left out and counted.`,
		memory:   "nothing has to fit.",
		examples: []string{"quarry urls examples/access.log", "quarry urls examples/access.log --by status"},
		define:   defineURLs,
	})
}

func defineURLs(r *run) func(context.Context) error {
	by := text.URL
	choiceFlag(r.flags, &by, "by", "the `FIELD` to count", text.URL, text.Host, text.Status, text.Referrer)
	return func(ctx context.Context) error {
		r.options.AnyBytes = true // A log that was rotated in place can start with zeros.
		in, err := r.openText(ctx)
		if err != nil {
			return err
		}
		chunks, err := in.Chunks(ctx, false)
		if err != nil {
			return err
		}
		counts, err := text.CountRequests(ctx, chunks, by)
		if err != nil {
			return err
		}
		garbled, foreign := r.session.Counter(text.GarbledCounter), r.session.Counter(text.ForeignCounter)
		if counts.Total+garbled == 0 && foreign > 0 {
			return fmt.Errorf(`%s: no line is in the Common or Combined format, HOST - - [TIME] "REQUEST" STATUS SIZE`, in.Report().Description)
		}
		record(r, "rows", counts.Total)
		record(r, "skipped_rows", garbled+foreign)
		record(r, "distinct", counts.Distinct)
		noun := strings.Replace(string(by), string(text.URL), "URL", 1)
		r.find("Counted %s, with %s.", count(counts.Total, "request"), count(counts.Distinct, "distinct "+noun))
		if garbled > 0 {
			r.say("Left out %s whose client sent no request.", count(garbled, "line"))
		}
		if foreign > 0 {
			r.warn("left out " + count(foreign, "line") + " not in the Common or Combined log format")
		}
		r.barsOf("Requests by "+noun, string(by), "count")
		return r.emitFirst(ctx, func(rows int) table.Result { return countTable(string(by), counts.Top(rows)) })
	}
}
