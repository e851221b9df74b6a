package frame

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/quarry/quarry/table"
)

// StandardOutput is the path that means standard output.
const StandardOutput = "-"

// A streamWriter ends the progress line first, since even a pipe may lead to the same terminal.
type streamWriter struct {
	run *Run
	to  io.Writer
}

func (w streamWriter) Write(p []byte) (int, error) {
	w.run.progress.Stop()
	return w.to.Write(p)
}

func (r *Run) openStandardOutput(o *Output) io.Writer {
	widenPipe(r.env.Stdout)
	if terminalWidth(r.env.Stdout) > 0 && (o != r.ResultFile || !r.Previewing()) { // A preview has its own escapes.
		return escapingWriter{streamWriter{r, r.env.Stdout}}
	}
	return streamWriter{r, r.env.Stdout}
}

// An escapingWriter escapes control characters other than tabs and newlines, so that data cannot drive a terminal.
type escapingWriter struct{ terminal io.Writer }

func (w escapingWriter) Write(p []byte) (int, error) {
	var shown []byte
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\t\n")
		if end < 0 {
			shown = append(shown, table.Printable(string(rest))...)
			break
		}
		shown = append(shown, table.Printable(string(rest[:end]))...)
		shown = append(shown, rest[end])
		rest = rest[end+1:]
	}
	if _, err := w.terminal.Write(shown); err != nil {
		return 0, err
	}
	return len(p), nil
}

// terminalWidth returns the width of the terminal that w is, or 0 if it is none.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return helpWidth
}
