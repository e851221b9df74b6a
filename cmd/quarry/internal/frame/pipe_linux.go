package frame

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe asks for a larger buffer if w is a pipe. With every core busy, its reader
// is seldom scheduled, and a small buffer would often block the writer.
func widenPipe(w io.Writer) {
	if file, ok := w.(*os.File); ok {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETPIPE_SZ, 1<<20)
	}
}
