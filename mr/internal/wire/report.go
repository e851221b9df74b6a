package wire

import (
	"errors"
	"math"
	"strings"

	"github.com/quarry/quarry/mr/engine"
)

// The outcomes in a Report.
const (
	succeeded = iota
	failed
	failedForScratch
	// failedForMemory is followed by where the error's What lies in the text, and the bits of its Need and Budget.
	failedForMemory
)

// SendReport ends a task.
func (c *Conn) SendReport(task int, written int64, counters engine.Counters, err error) error {
	if err == nil {
		return c.Send(Report, Encode(counters), int64(task), succeeded, written)
	}
	text := err.Error()
	if errors.Is(err, engine.ErrScratch) {
		return c.Send(Report, []byte(text), int64(task), failedForScratch)
	}
	if e, ok := errors.AsType[*engine.MemoryError](err); ok && strings.Contains(text, e.What) {
		start := strings.Index(text, e.What)
		return c.Send(Report, []byte(text), int64(task), failedForMemory,
			int64(start), int64(start+len(e.What)), int64(math.Float64bits(e.Need)), int64(math.Float64bits(e.Budget)))
	}
	return c.Send(Report, []byte(text), int64(task), failed)
}

// Outcome returns what a Report says.
func (f Frame) Outcome() (engine.Counters, error) {
	outcome, details := f.Numbers[1], f.Numbers[2:]
	if outcome == succeeded {
		return Decode[engine.Counters](f.Data), nil
	}
	failure := &taskError{text: string(f.Data)}
	switch outcome {
	case failedForScratch:
		failure.cause = engine.ErrScratch
	case failedForMemory:
		failure.cause = &engine.MemoryError{
			What: failure.text[details[0]:details[1]],
			Need: math.Float64frombits(uint64(details[2])), Budget: math.Float64frombits(uint64(details[3])),
		}
	}
	return engine.Counters{}, failure
}

// Written returns the bytes of the blocks that a task wrote, from the Report of its success.
func (f Frame) Written() int64 { return f.Numbers[2] }

// A taskError is the text of an error in another process, with its cause if that is one that callers look for.
type taskError struct {
	text  string
	cause error
}

func (e *taskError) Error() string { return e.text }
func (e *taskError) Unwrap() error { return e.cause }
