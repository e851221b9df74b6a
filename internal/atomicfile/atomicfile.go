// Package atomicfile writes a file, or the files of a folder, to appear whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/quarry/quarry/internal/patherr"
)

// A File takes its name when it is committed. Until then, an earlier file of that name is intact.
type File struct {
	file      *os.File
	name      string // as the caller gave it
	target    string // empty for a stream, which is written in place
	temporary string // the name before Commit; empty for an unnamed file
	synced    bool
}

// Create starts a file. It fails now if the path could not be written later.
func Create(path string) (*File, error) {
	f := &File{name: path}
	return f, patherr.Writing(f.name, f.open())
}

// IsStream reports whether a path is written in place: a device, a pipe, or an open descriptor
// such as /dev/stderr, even if that leads to a file.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir() || isDescriptor(followLinks(path))
}

func (f *File) open() (err error) {
	target := followLinks(f.name)
	if isDescriptor(target) {
		f.file, err = openDescriptor(target)
		return err
	}
	existing, err := os.Stat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case existing.IsDir():
		return errors.New("it is a folder")
	case existing.Mode().Type() == fs.ModeDevice:
		return errors.New("it is a disk")
	default:
		// Opening it also respects a read-only file, which a rename would replace.
		f.file, err = os.OpenFile(f.name, os.O_WRONLY, 0)
		if err != nil || !existing.Mode().IsRegular() {
			return err
		}
		f.Discard()
	}
	f.target = target
	folder := filepath.Dir(target)
	f.file = createUnnamed(folder)
	if f.file == nil {
		temporary := temporaryName(folder)
		f.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return explainAbsent(folder, err)
		}
		f.temporary = temporary
	}
	if existing != nil {
		copyOwner(f.file, existing)
		_ = f.file.Chmod(existing.Mode().Perm()) // Some file systems have no modes.
	}
	return nil
}

func explainAbsent(folder string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the folder %s does not exist", folder)
	}
	return err
}

// followLinks returns the path that a link leads to, even if nothing is there yet. It stops at a descriptor.
func followLinks(path string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil || isDescriptor(path) {
			break
		}
		if !filepath.IsAbs(next) {
			next = filepath.Join(realFolder(path), next)
		}
		path = next
	}
	return path
}

// realFolder returns the folder that holds a path, without links.
func realFolder(path string) string {
	folder, _ := filepath.EvalSymlinks(filepath.Dir(path))
	return folder
}

func isDescriptor(path string) bool {
	folder := realFolder(path)
	return folder == "/dev/fd" || strings.HasPrefix(folder, "/proc/") && filepath.Base(folder) == "fd"
}

func temporaryName(folder string) string { return filepath.Join(folder, ".quarry-"+rand.Text()) }

// Stream returns the open file if it is written in place, or else nil.
func (f *File) Stream() *os.File {
	if f.target != "" {
		return nil
	}
	return f.file
}

// Write implements io.Writer.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, patherr.Writing(f.name, err)
}

// Sync puts what was written on the disk, for a file that could not be made again after a power cut.
// Commit then does the same for its name.
func (f *File) Sync() error {
	if f.target == "" {
		return nil
	}
	f.synced = true
	return patherr.Writing(f.name, f.file.Sync())
}

// Commit gives the file its name.
func (f *File) Commit() error {
	defer f.Discard()
	if f.target != "" && f.temporary == "" {
		temporary := temporaryName(filepath.Dir(f.target))
		if err := link(f.file, temporary); err != nil {
			return patherr.Writing(f.name, err)
		}
		f.temporary = temporary
	}
	if err := f.file.Close(); err != nil || f.target == "" {
		return patherr.Writing(f.name, err)
	}
	if err := os.Rename(f.temporary, f.target); err != nil {
		return patherr.Writing(f.name, err)
	}
	if f.synced {
		syncFolder(filepath.Dir(f.target))
	}
	return nil
}

// syncFolder reports no failure: the file has its name by now, and not every system can sync a folder.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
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
