//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// openDescriptor opens a path such as /dev/fd/2. One of this process is duplicated, so that
// it goes on from where the shell and the process's other writes have got to.
func openDescriptor(path string) (*os.File, error) {
	folder := realFolder(path)
	isOwn := folder == "/dev/fd" || strings.HasPrefix(folder, realFolder("/proc/self/fd")+"/")
	fd, err := strconv.Atoi(filepath.Base(path))
	if err != nil || !isOwn {
		return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	}
	mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || mode&unix.O_ACCMODE == unix.O_RDONLY {
		return nil, errors.New("it is not open for writing")
	}
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), path), nil
}

// copyOwner gives a file the owner and group of the one that it replaces, as far as the user may.
func copyOwner(to *os.File, from fs.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok && to.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = to.Chown(-1, int(stat.Gid))
	}
}
