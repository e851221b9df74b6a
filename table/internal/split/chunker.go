package split

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/threshold"
)

// bufferBytes of text, with its cells' bounds and values, fit a core's own cache.
const bufferBytes = 256 << 10

var (
	// chunkBytes is the size of a chunk. It is a power of two that is no larger than a split.
	chunkBytes = threshold.Size{Normal: bufferBytes, Tiny: 512}
	// slackBytes are read past a chunk's limit, in the hope that its last record ends there.
	slackBytes = threshold.Size{Normal: 4 << 10, Tiny: 16}
)

// A Chunk is the records that start in one range of a file. It ends in a newline.
type Chunk struct {
	File int
	// Position is that of the first record.
	Position
	Rows  int
	Bytes []byte
	// Last is set if no row of the file follows.
	Last bool
}

// Records implements mr.Batch.
func (c *Chunk) Records() int { return c.Rows }

// A Position is the start of a record in a file's decoded text.
type Position struct {
	Offset int64
	// Line counts from 1 in the file, and Row from 1 through all the files. In chunks that
	// were not asked to be numbered, Row means nothing and Line may be negative, for unknown.
	Line, Row int64
}

const unknownLine = math.MinInt64 / 2

var errTooLong = errors.New("a record is too long")

// TooLong returns the error for a record that is over the limit.
func TooLong(name string, line int64) error {
	return fmt.Errorf("%s, line %d: a record is longer than the limit of %d MiB", name, line, scan.MaxRecord>>20)
}

// A chunker turns a reader into chunks, in one buffer.
type chunker struct {
	scanner    scan.Scanner
	splitBytes int64
	chunkBytes int64
	slackBytes int
	expected   Expected
	head       Head
	// linesAreRows spares the search for quotes and blank rows, where a scan has found none.
	linesAreRows bool

	name   string // of the file
	in     io.Reader
	at     Position
	buffer []byte
	text   []byte // the part of buffer from at on
	ended  bool
	// stopped is set by whoever wants no more chunks.
	stopped bool
}

func (c *chunker) start(name string, in io.Reader, at Position, linesAreRows bool) {
	c.name = name
	c.in = in
	c.at = at
	c.linesAreRows = linesAreRows
	c.text = nil
	c.ended = false
}

// fillTo reads until text has n bytes or the input ends, and then ends it with a newline.
func (c *chunker) fillTo(n int) error {
	if c.ended || len(c.text) >= n {
		return nil
	}
	if len(c.buffer) <= n {
		c.buffer = make([]byte, max(n, int(c.chunkBytes)+c.slackBytes)+1)
	}
	kept := copy(c.buffer, c.text)
	read, err := fill(c.in, c.buffer[kept:n])
	c.text = c.buffer[:kept+read]
	c.ended = errors.Is(err, io.EOF)
	if !c.ended {
		return err
	}
	if len(c.text) > 0 && c.text[len(c.text)-1] != '\n' {
		c.text = append(c.text, '\n')
	}
	return nil
}

// each passes on the records that start before end.
func (c *chunker) each(file int, end int64, emit func(Chunk)) error {
	for c.at.Offset < end && !c.stopped {
		limit := min(end-c.at.Offset, c.chunkBytes-c.at.Offset%c.chunkBytes, c.splitBytes-c.at.Offset%c.splitBytes)
		e, err := c.next(int(limit))
		if err != nil || e.Bytes == 0 {
			return err
		}
		last, err := c.endsRows(e.Bytes)
		if err != nil {
			return err
		}
		emit(Chunk{file, c.at, e.Rows, c.text[:e.Bytes], last})
		c.advance(e)
	}
	return nil
}

// endsRows reports whether only a few blank lines or comments follow the first n bytes of text.
func (c *chunker) endsRows(n int) (bool, error) {
	const few = 1 << 10
	if err := c.fillTo(n + few); err != nil || !c.ended || len(c.text) > n+few {
		return false, err
	}
	rest, _ := c.scanner.Measure(c.text[n:], few, true)
	return rest.Rows == 0, nil
}

func (c *chunker) advance(e scan.Extent) {
	c.text = c.text[e.Bytes:]
	c.at = Position{c.at.Offset + int64(e.Bytes), c.at.Line + int64(e.Lines), c.at.Row + int64(e.Rows)}
}

// next reads and measures the records that start within limit bytes.
func (c *chunker) next(limit int) (scan.Extent, error) {
	for want := limit + c.slackBytes; ; {
		if err := c.fillTo(want); err != nil {
			return scan.Extent{}, err
		}
		e, whole := c.measure(c.text, limit, c.ended)
		if !whole && !c.ended && len(c.text) <= e.Bytes+scan.MaxRecord {
			record, err := c.expected.Lines.grow(c.text[e.Bytes:], min(4*len(c.text)-e.Bytes, scan.MaxRecord+1))
			if err != nil {
				return e, fmt.Errorf("%s: %w", c.name, err)
			}
			want = e.Bytes + record
			continue
		}
		if !whole && !c.ended {
			// A quote that is still open encloses nothing.
			e, whole = c.measure(c.text, limit, true)
			if !whole {
				c.advance(e)
				return e, errTooLong
			}
		}
		return e, nil
	}
}

func (c *chunker) measure(text []byte, limit int, final bool) (scan.Extent, bool) {
	if c.linesAreRows {
		return scan.MeasureLines(text, limit)
	}
	return c.scanner.Measure(text, limit, final)
}
