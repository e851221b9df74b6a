package engine

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/quarry/quarry/internal/patherr"
)

// A descriptor is a bare open file. An [os.File] would add half to the cost of reading a small one.
type descriptor struct {
	fd     int
	listed FileInfo
}

func openLocal(info FileInfo) (File, error) {
	fd, err := uninterrupted(func() (int, error) { return unix.Open(info.Path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0) })
	return &descriptor{fd, info}, err
}

func uninterrupted(call func() (int, error)) (n int, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, err = call()
	}
	return n, err
}

func (d *descriptor) ReadAt(to []byte, offset int64) (n int, err error) {
	for n < len(to) {
		read, err := uninterrupted(func() (int, error) { return unix.Pread(d.fd, to[n:], offset+int64(n)) })
		if err != nil {
			return n, err
		}
		if read == 0 {
			return n, io.EOF
		}
		n += read
	}
	return n, nil
}

func (d *descriptor) Close() error {
	var now unix.Stat_t
	err := errors.Join(unix.Fstat(d.fd, &now), unix.Close(d.fd))
	d.fd = -1
	if err != nil {
		return patherr.Named(d.listed.Name, err)
	}
	return d.listed.Unchanged(now.Size, now.Mtim.Nano())
}

func onKernelFileSystem(name string) bool {
	var system unix.Statfs_t
	if unix.Statfs(name, &system) != nil {
		return false
	}
	switch system.Type {
	case unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC, unix.DEBUGFS_MAGIC:
		return true
	}
	return false
}
