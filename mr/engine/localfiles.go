package engine

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/quarry/quarry/internal/patherr"
)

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
			files, err = look(name, path).appendFiles(files, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// An entry is a file or a folder, after any links.
type entry struct {
	FileInfo
	folder fs.FileInfo
	err    error
}

func look(name, path string) entry {
	e := entry{FileInfo: FileInfo{Name: name, Path: path, Size: -1}}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		e.err = patherr.Named(name, err)
	case info.IsDir():
		e.folder = info
	case info.Mode().IsRegular() && !isGenerated(name, info):
		e.Size, e.Modified = info.Size(), info.ModTime().UnixNano()
	}
	return e
}

// isGenerated reports whether a file's contents are made as it is read, as in /proc and /sys.
// Its size then says nothing, so it is read to its end like a pipe.
func isGenerated(name string, info fs.FileInfo) bool {
	if info.Size() != 0 && info.Size() != int64(os.Getpagesize()) {
		return false
	}
	return onKernelFileSystem(name)
}

// appendFiles follows links, but never back into one of the folders above.
func (e entry) appendFiles(files []FileInfo, above []fs.FileInfo) ([]FileInfo, error) {
	if e.folder == nil {
		return append(files, e.FileInfo), e.err
	}
	if slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, e.folder) }) {
		return files, nil
	}
	entries, err := e.children()
	files, above = slices.Grow(files, len(entries)), append(above, e.folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		files, err = entries[i].appendFiles(files, above)
	}
	return files, err
}

// lookedAtInTurn is how many of a folder's entries are worth a goroutine.
const lookedAtInTurn = 256

func (e entry) children() ([]entry, error) {
	folder, err := os.Open(e.Name)
	if err != nil {
		return nil, patherr.Named(e.Name, err)
	}
	names, err := folder.Readdirnames(0)
	if err = cmp.Or(err, folder.Close()); err != nil {
		return nil, patherr.Named(e.Name, err)
	}
	names = slices.DeleteFunc(names, Hidden)
	slices.Sort(names)
	entries, nameStart, pathStart := make([]entry, len(names)), inside(e.Name), inside(e.Path)
	share := max(lookedAtInTurn, len(names)/runtime.GOMAXPROCS(0)+1)
	var running sync.WaitGroup
	for first := 0; first < len(names); first += share {
		running.Go(func() {
			for i := first; i < min(first+share, len(names)); i++ {
				entries[i] = look(nameStart+names[i], pathStart+names[i])
			}
		})
	}
	running.Wait()
	return entries, nil
}

// inside returns what [filepath.Join] puts before a name in a folder.
func inside(folder string) string { return strings.TrimSuffix(filepath.Join(folder, "x"), "x") }

// Open implements FileSystem.
func (LocalFiles) Open(info FileInfo) (File, error) {
	file, err := openLocal(info)
	if err != nil {
		return nil, patherr.Named(info.Name, err)
	}
	return file, nil
}
