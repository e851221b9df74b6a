// Package atomicfile writes a file that appears whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/quarry/quarry/internal/patherr"
)

// A File takes its name when it is committed. Until then, an earlier file of that name is intact.
type File struct {
	file    *os.File
	name    string // as the caller gave it
	target  string // empty for a device or a pipe, which is written in place
	staging string // empty while the file has no name
}

// Create starts a file. It fails now if the path could not be written later.
func Create(path string) (*File, error) {
	f := &File{name: path}
	return f, patherr.Writing(f.name, f.open())
}

func (f *File) open() (err error) {
	existing, err := os.Stat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case existing.IsDir():
		return errors.New("it is a folder")
	default:
		// Opening it also respects a read-only file, which a rename would replace.
		if f.file, err = os.OpenFile(f.name, os.O_WRONLY, 0); err != nil || !existing.Mode().IsRegular() {
			return err
		}
		f.Discard()
	}
	f.target = followLinks(f.name)
	if f.file = createUnnamed(filepath.Dir(f.target)); f.file == nil {
		staging := f.stagingName()
		if f.file, err = os.OpenFile(staging, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the folder %s does not exist", filepath.Dir(f.target))
		} else if err != nil {
			return err
		}
		f.staging = staging
	}
	if existing != nil {
		_ = f.file.Chmod(existing.Mode().Perm()) // Some file systems have no modes.
	}
	return nil
}

// followLinks returns the path that a link leads to, even if nothing is there yet.
func followLinks(path string) string {
	for range 40 {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			folder, _ := filepath.EvalSymlinks(filepath.Dir(path))
			next = filepath.Join(folder, next)
		}
		path = next
	}
	return path
}

func (f *File) stagingName() string {
	return filepath.Join(filepath.Dir(f.target), ".quarry-"+rand.Text())
}

// Write implements io.Writer.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, patherr.Writing(f.name, err)
}

// Sync puts what was written on the disk, for a file that could not be made again after a power cut.
func (f *File) Sync() error {
	if f.target == "" {
		return nil
	}
	return patherr.Writing(f.name, f.file.Sync())
}

// Commit gives the file its name.
func (f *File) Commit() error {
	defer f.Discard()
	if f.target != "" && f.staging == "" {
		staging := f.stagingName()
		if err := link(f.file, staging); err != nil {
			return patherr.Writing(f.name, err)
		}
		f.staging = staging
	}
	if err := f.file.Close(); err != nil || f.target == "" {
		return patherr.Writing(f.name, err)
	}
	return patherr.Writing(f.name, os.Rename(f.staging, f.target))
}

// Discard drops the file. After Commit it does nothing.
func (f *File) Discard() {
	if f.file != nil {
		_ = f.file.Close() // Its contents are not wanted, or it is closed already.
	}
	if f.staging != "" {
		_ = os.Remove(f.staging)
	}
}
