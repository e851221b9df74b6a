package engine

import (
	"errors"
	"fmt"
	"io"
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
