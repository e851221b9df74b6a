package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// Of standard error, the starts of the last few lines are kept.
	keptLines     = 6
	keptLineBytes = 300
	mostCounters  = 10_000
)

// A Report is what a program said on standard error.
type Report struct {
	// Counters holds the sums of the lines reporter:counter:GROUP,NAME,AMOUNT, by "GROUP,NAME".
	Counters map[string]int64
	// BadCounters counts the lines that only start like those, and Messages the lines that are not for the reporter.
	BadCounters, Messages int64

	last []string
	err  error
}

func (r *Report) read(stderr io.Reader) {
	r.Counters = map[string]int64{}
	lines := bufio.NewReader(stderr)
	for {
		start, err := lines.ReadSlice('\n')
		r.add(strings.TrimSpace(string(start)))
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

func (r *Report) add(line string) {
	if line == "" || strings.HasPrefix(line, "reporter:status:") {
		return
	}
	if counter, isCounter := strings.CutPrefix(line, "reporter:counter:"); isCounter {
		r.count(strings.TrimSpace(counter))
		return
	}
	r.Messages++
	if len(line) > keptLineBytes {
		line = strings.ToValidUTF8(line[:keptLineBytes], "") + "…"
	}
	r.last = append(r.last[max(0, len(r.last)+1-keptLines):], line)
}

func (r *Report) count(counter string) {
	end := strings.LastIndexByte(counter, ',')
	amount, err := strconv.ParseInt(strings.TrimSpace(counter[end+1:]), 10, 64)
	switch {
	case err != nil || strings.Count(counter, ",") != 2:
		r.BadCounters++
	case len(r.Counters) > mostCounters:
		r.err = fmt.Errorf("it reports more than %d different counters, which is the limit", mostCounters)
	default:
		r.Counters[counter[:end]] += amount
	}
}

func (r *Report) lastWords() string {
	if len(r.last) == 0 {
		return ", and said nothing"
	}
	return ": " + strings.Join(r.last, " | ")
}
