package text

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A LogField is a part of a request to count by.
type LogField string

// The fields. URL is the default.
const (
	URL      LogField = "url"
	Host     LogField = "host"
	Status   LogField = "status"
	Referrer LogField = "referrer"
)

// The session counters of the lines that [CountRequests] leaves out.
const (
	// GarbledCounter counts the entries of a log whose client sent no request.
	GarbledCounter = "urls.garbled"
	// ForeignCounter counts the lines that are neither blank nor entries of a log.
	ForeignCounter = "urls.foreign"
)

// CountRequests counts the requests in logs of the Common or Combined format, as Apache and nginx write them.
func CountRequests(ctx context.Context, chunks mr.Dataset[table.Chunk], by LogField) (*Counts, error) {
	return newCounts(ctx, countRequests.Apply(chunks, cmp.Or(by, URL)))
}

var countRequests = mr.Define("urls", func(by LogField, chunks mr.Flow[table.Chunk]) mr.Flow[Count] {
	field, known := map[LogField]func(*logEntry) string{
		URL: nil, Host: (*logEntry).host, Status: (*logEntry).status, Referrer: (*logEntry).referrer,
	}[by]
	if !known {
		return mr.Fail[Count](fmt.Errorf("a log has no field %q", by))
	}
	return mr.Count(mr.MapBlocks(chunks, func(t *mr.Task, chunks []table.Chunk, out *mr.Out[string]) error {
		keys, entry := mr.Scratch[[]string](t), mr.Scratch[logEntry](t)
		for _, chunk := range chunks {
			found := (*keys)[:0]
			lines := view.String(chunk.Bytes) // The keys can be views too, because Count copies those that it keeps.
			if chunk.Lines == 1 {
				lines = strings.ReplaceAll(lines, "\r", "\n") // Servers escape a CR, so these end lines.
			}
			for line := range strings.Lines(lines) {
				if !entry.parse(line) {
					if strings.TrimSpace(line) != "" {
						t.Count(ForeignCounter, 1)
					}
					continue
				}
				switch target := entry.target(); {
				case target == "":
					t.Count(GarbledCounter, 1)
				case field == nil:
					found = append(found, target)
				default:
					found = append(found, field(entry))
				}
			}
			out.EmitBlock(found)
			*keys = found
		}
		return nil
	}))
})
