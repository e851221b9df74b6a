//go:build !linux

package engine

import (
	"errors"
	"os"

	"github.com/quarry/quarry/internal/patherr"
)

type localFile struct {
	*os.File
	listed FileInfo
}

func openLocal(info FileInfo) (File, error) {
	opened, err := os.Open(info.Path)
	return localFile{opened, info}, err
}

func (f localFile) Close() error {
	now, err := f.Stat()
	if err = errors.Join(err, f.File.Close()); err != nil {
		return patherr.Named(f.listed.Name, err)
	}
	return f.listed.Unchanged(now.Size(), now.ModTime().UnixNano())
}

func onKernelFileSystem(string) bool { return false }
