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
	file      *os.File
	name      string // as the caller gave it
	target    string // empty for a device or a pipe, which is written in place
	temporary string // the name before Commit; empty for an unnamed file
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
		f.file, err = os.OpenFile(f.name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if !existing.Mode().IsRegular() {
			return nil // A device or a pipe is written in place.
		}
		f.Discard()
	}
	f.target = followLinks(f.name)
	f.file = createUnnamed(filepath.Dir(f.target))
	if f.file == nil {
		temporary := f.temporaryName()
		f.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the folder %s does not exist", filepath.Dir(f.target))
		}
		if err != nil {
			return err
		}
		f.temporary = temporary
	}
	if existing != nil {
		_ = f.file.Chmod(existing.Mode().Perm()) // Some file systems have no modes.
	}
	return nil
}

// followLinks returns the path that a link leads to, even if nothing is there yet.
func followLinks(path string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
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

func (f *File) temporaryName() string {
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
	if f.target != "" && f.temporary == "" {
		temporary := f.temporaryName()
		if err := link(f.file, temporary); err != nil {
			return patherr.Writing(f.name, err)
		}
		f.temporary = temporary
	}
	if err := f.file.Close(); err != nil || f.target == "" {
		return patherr.Writing(f.name, err)
	}
	return patherr.Writing(f.name, os.Rename(f.temporary, f.target))
}

// Discard drops the file. After Commit it does nothing.
func (f *File) Discard() {
	if f.file != nil {
		_ = f.file.Close() // Its contents are not wanted, or it is closed already.
	}
	if f.temporary != "" {
		_ = os.Remove(f.temporary)
	}
}
