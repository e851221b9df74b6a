package engine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/quarry/quarry/internal/patherr"
)

// A FileSystem lists and opens input files.
type FileSystem interface {
	// List returns the files of a path, a folder or a glob, in order of name. Inside
	// a folder it passes over the names that Hidden reports.
	List(pattern string) ([]FileInfo, error)
	// Open opens a listed file. Open and Close fail if it has changed since it was listed.
	Open(file FileInfo) (File, error)
}

// FileInfo describes a file as it was when listed.
type FileInfo struct {
	Name     string // as the user would write it
	Path     string // as any task can open it
	Size     int64  // -1 for a pipe or a device, which only the driver can read, once
	Modified int64  // in nanoseconds since 1970
}

// Unchanged returns an error if the file's size or time is no longer what was listed.
func (f FileInfo) Unchanged(size, modified int64) error {
	if size != f.Size || modified != f.Modified {
		return fmt.Errorf("%s: the file changed while it was being read", f.Name)
	}
	return nil
}

// ErrURI is what an engine without Hadoop's file systems says of a URI.
var ErrURI = errors.New("only Spark can reach a URI; add --spark")

// IsURI reports whether a path starts with a scheme, as in hdfs://host/data or
// file:/data. A single letter is a Windows drive.
func IsURI(path string) bool {
	scheme, _, found := strings.Cut(path, ":/")
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`)
}

// A File is read by byte range.
type File interface {
	io.ReaderAt
	io.Closer
}

// Hidden reports whether a name in a folder is a marker or a checksum rather than data.
func Hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// PartName returns the name of a partition's file in a saved folder.
func PartName(partition int, suffix string) string {
	return fmt.Sprintf("part-%05d%s", partition, suffix)
}

// LocalFiles is this machine's file system.
type LocalFiles struct{}

// List implements FileSystem.
func (LocalFiles) List(pattern string) ([]FileInfo, error) {
	if IsURI(pattern) {
		return nil, patherr.Named(pattern, ErrURI)
	}
	names := []string{pattern}
	if _, err := os.Lstat(pattern); err != nil && strings.ContainsAny(pattern, "*?[") {
		matches, err := filepath.Glob(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		names = nil
		for _, name := range matches {
			if !Hidden(filepath.Base(name)) || Hidden(filepath.Base(pattern)) {
				names = append(names, name)
			}
		}
		if len(names) == 0 {
			return nil, fmt.Errorf("%s: no file matches", pattern)
		}
	}
	var files []FileInfo
	for _, name := range names {
		path, err := filepath.Abs(name)
		if err == nil {
			files, err = appendFiles(files, name, path, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// appendFiles follows links, but never back into one of the folders above.
func appendFiles(files []FileInfo, name, path string, above []fs.FileInfo) ([]FileInfo, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, patherr.Named(name, err)
	}
	if !info.IsDir() {
		file := FileInfo{Name: name, Path: path, Size: info.Size(), Modified: info.ModTime().UnixNano()}
		if !info.Mode().IsRegular() {
			file.Size = -1
		}
		return append(files, file), nil
	}
	for _, folder := range above {
		if os.SameFile(folder, info) {
			return files, nil
		}
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return nil, patherr.Named(name, err)
	}
	for _, entry := range entries {
		if Hidden(entry.Name()) {
			continue
		}
		files, err = appendFiles(files, filepath.Join(name, entry.Name()), filepath.Join(path, entry.Name()), append(above, info))
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Open implements FileSystem.
func (LocalFiles) Open(info FileInfo) (File, error) {
	// The flag means nothing to a regular file, and spares os.Open four calls to find that out.
	opened, err := os.OpenFile(info.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, patherr.Named(info.Name, err)
	}
	file := localFile{opened, info}
	if err := file.unchanged(); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return file, nil
}

type localFile struct {
	*os.File
	listed FileInfo
}

func (f localFile) Close() error { return errors.Join(f.unchanged(), f.File.Close()) }

func (f localFile) unchanged() error {
	now, err := f.Stat()
	if err != nil {
		return patherr.Named(f.listed.Name, err)
	}
	return f.listed.Unchanged(now.Size(), now.ModTime().UnixNano())
}
