package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// A FileSystem lists and opens input files.
type FileSystem interface {
	// List returns the files of a path, a folder or a glob, in order of name. Inside
	// a folder it passes over the names that Hidden reports.
	List(pattern string) ([]FileInfo, error)
	// Open opens a listed file. Closing it fails if it has changed since it was listed.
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

// A FileRange is the bytes of a file from Start up to, but not including, End.
type FileRange struct {
	Path       string
	Start, End int64
}

// An Uploader is an engine whose driver can write a single file at a URI.
type Uploader interface {
	// Upload starts a file, which lasts no longer than the context unless it is committed.
	Upload(ctx context.Context, uri string) (Upload, error)
}

// An Upload is a file that appears whole or not at all. Until then, an earlier file of its name is intact.
type Upload interface {
	io.Writer
	// Commit gives the file its name.
	Commit() error
	// CommitIfUnchanged is Commit, but fails if another writer has made or replaced the file since the upload began.
	CommitIfUnchanged() error
	// Discard drops the file. After a commit it does nothing.
	Discard()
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

// OpenPath opens the one file that a path names, and returns its size.
func OpenPath(files FileSystem, path string) (File, int64, error) {
	listed, err := files.List(path)
	if err != nil {
		return nil, 0, err
	}
	if len(listed) != 1 || listed[0].Size < 0 || filepath.Base(listed[0].Path) != filepath.Base(path) {
		return nil, 0, fmt.Errorf("%s: a single file is wanted, not a folder, a pattern or a pipe", path)
	}
	file, err := files.Open(listed[0])
	return file, listed[0].Size, err
}

// Hidden reports whether a name in a folder is a marker or a checksum rather than data.
func Hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// PartName returns the name of a partition's file in a saved folder.
func PartName(partition int, suffix string) string {
	return fmt.Sprintf("part-%05d%s", partition, suffix)
}
