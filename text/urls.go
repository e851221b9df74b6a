package text

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/internal/accesslog"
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
	by = cmp.Or(by, URL)
	return newCounts(ctx, string(by), countRequests.Apply(chunks, by))
}

// countRequests is word count with another map: each line gives one field of its request.
var countRequests = mr.Define("urls", func(by LogField, chunks mr.Flow[table.Chunk]) mr.Flow[Count] {
	field, known := map[LogField]func(*accesslog.Entry) string{
		URL: nil, Host: (*accesslog.Entry).Host, Status: (*accesslog.Entry).Status, Referrer: (*accesslog.Entry).Referrer,
	}[by]
	if !known {
		return mr.Fail[Count](fmt.Errorf("a log has no field %q", by))
	}
	return mr.Count(mr.MapBlocks(chunks, func(t *mr.Task, chunks []table.Chunk, out *mr.Out[string]) error {
		r := mr.Scratch[logReader](t)
		for _, chunk := range chunks {
			out.EmitBlock(r.read(t, chunk, field))
		}
		return nil
	}))
})

type logReader struct {
	scanner *scan.Scanner
	entry   accesslog.Entry
	keys    []string
}

// read returns a field of each request, or its target. They are views of the chunk, since Count copies those that it keeps.
func (r *logReader) read(t *mr.Task, chunk table.Chunk, field func(*accesslog.Entry) string) []string {
	if r.scanner == nil {
		r.scanner = scan.New(scan.Syntax{Delimiter: '"'})
	}
	if chunk.Lines == 1 {
		chunk.Bytes = bytes.ReplaceAll(chunk.Bytes, []byte{'\r'}, []byte{'\n'}) // Servers escape a CR, so these end lines.
	}
	text := view.String(chunk.Bytes)
	separators := r.scanner.Separators(chunk.Bytes)
	keys := r.keys[:0]
	// Each line's separators are its quotes, and then its newline.
	for start := 0; len(separators) > 0; {
		quotes := 0
		for text[separators[quotes]] == '"' {
			quotes++
		}
		end := int(separators[quotes])
		if !r.entry.Parse(text, start, end, separators[:quotes]) {
			if strings.TrimSpace(text[start:end]) != "" {
				t.Count(ForeignCounter, 1)
			}
		} else if target := r.entry.Target(); target == "" {
			t.Count(GarbledCounter, 1)
		} else if field == nil {
			keys = append(keys, target)
		} else {
			keys = append(keys, field(&r.entry))
		}
		start = end + 1
		separators = separators[quotes+1:]
	}
	r.keys = keys
	return keys
}
