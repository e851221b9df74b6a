package spark

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/quarry/quarry/mr/internal/wire"
)

const (
	// patience is how long the bridge has to undo cancelled work, and to stop.
	patience = 20 * time.Second
	// tailLines is how much of the log an error quotes.
	tailLines = 12
)

// ErrFailed marks a failure of Spark or of a task's process, as opposed to an error that a
// job returned. The end of Spark's log follows on further lines.
var ErrFailed = errors.New("the Spark application failed")

// An application is a running bridge.
type application struct {
	bridge *wire.Child
	// folder is private, and holds the jar, the task binary and, unless Spark fails, the log.
	folder string
	log    *os.File

	keepLog sync.Once
	keptLog string
}

// converse lends a connection to the bridge. If use fails or the context ends, whatever
// the bridge was doing for it has been cancelled by the time that converse returns.
func (a *application) converse(ctx context.Context, use func(*wire.Conn) error) error {
	conn, err := a.bridge.Take(ctx)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { conn.Cancel(patience) })
		if err = use(conn); stop() && err == nil {
			a.bridge.Return(conn)
			return nil
		}
		conn.Cancel(patience)
		conn.Drain()
	}
	return a.explain(ctx, err)
}

// explain adds Spark's log to an error that is Spark's own.
func (a *application) explain(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*wire.Refusal](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, wire.ErrBroken):
		a.saveLog()
		return a.withLog(fmt.Sprintf("spark-submit ended early (%s)", a.bridge.Stop(patience)))
	case refused && refusal.BySpark:
		return a.withLog(err.Error())
	default:
		return err
	}
}

// ask sends a request that is answered by one frame, and returns its numbers.
func (a *application) ask(ctx context.Context, kind wire.Kind, data []byte, numbers ...int64) (answer []int64, err error) {
	err = a.converse(ctx, func(conn *wire.Conn) error {
		if err := conn.Send(kind, data, numbers...); err != nil {
			return err
		}
		frame, err := conn.Receive()
		answer = frame.Numbers
		return err
	})
	return answer, err
}

// saveLog moves the log out of the folder that is removed at the end.
func (a *application) saveLog() {
	a.keepLog.Do(func() {
		a.keptLog = a.folder + ".log"
		if os.Rename(a.log.Name(), a.keptLog) != nil {
			a.keptLog = a.log.Name()
		}
	})
}

func (a *application) withLog(reason string) error {
	a.saveLog()
	return fmt.Errorf("%w: %s\nSpark's log, %s, ends:\n%s", ErrFailed, reason, a.keptLog, tail(a.log))
}

// tail returns the last lines of a log, less the frames of Java's stack traces.
func tail(log *os.File) string {
	const most = 256 << 10
	info, err := log.Stat()
	if err != nil {
		return err.Error()
	}
	text, _ := io.ReadAll(io.NewSectionReader(log, max(info.Size()-most, 0), most)) // What could be read will do.
	var lines []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "at ") && !strings.HasPrefix(line, "... ") {
			lines = append(lines, fmt.Sprintf("  %.300s", line))
		}
	}
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}

func (a *application) stop() error {
	if a.bridge != nil {
		a.bridge.Stop(2 * patience)
	}
	_ = a.log.Close() // Nothing is written through this handle.
	return os.RemoveAll(a.folder)
}
