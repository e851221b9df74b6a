package model

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/patherr"
	"github.com/quarry/quarry/mr/engine"
)

// A File is open for reading. Only its directory has been read; a page is checked when it is used.
type File struct {
	path      string
	file      engine.File
	directory directory
	size      int64 // of the pages
	sums      []byte

	mu     sync.Mutex
	page   []byte
	pageAt int64
}

// Open opens a file. It refuses one that is foreign, cut short or from a newer version.
func Open(path string) (*File, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, patherr.Named(path, err)
	}
	info, err := opened.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("a model is read from a file, not from a folder or a pipe")
	}
	if err != nil {
		_ = opened.Close()
		return nil, patherr.Named(path, err)
	}
	return newFile(path, opened, info.Size())
}

// OpenIn is [Open] on a session's file system, where the path may be a URI. The file lasts no longer than the session.
func OpenIn(files engine.FileSystem, path string) (*File, error) {
	opened, size, err := engine.OpenPath(files, path)
	if err != nil {
		return nil, err
	}
	return newFile(path, opened, size)
}

func newFile(path string, opened engine.File, size int64) (*File, error) {
	f := &File{path: path, file: opened}
	if err := f.readDirectory(size - footerSize); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// read fills p. If the file is too short the rest is left as it was, for the caller's check to find.
func (f *File) read(p []byte, offset int64) error {
	if _, err := f.file.ReadAt(p, max(offset, 0)); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// readDirectory is given the offset of the footer.
func (f *File) readDirectory(end int64) error {
	header, footer := make([]byte, headerSize), make([]byte, footerSize)
	if err := cmp.Or(f.read(header, 0), f.read(footer, end)); err != nil {
		return err
	}
	if end+footerSize < int64(headerSize) || string(header[:len(magic)]) != magic {
		return fmt.Errorf("%s: not a file that Quarry saved, or a damaged one", f.path)
	}
	if version := binary.LittleEndian.Uint64(header[len(magic):]); version > Version {
		return fmt.Errorf("%s: damaged, or saved by a newer Quarry (format %d; this one reads up to %d)", f.path, version, Version)
	}
	size, listing := binary.LittleEndian.Uint64(footer), binary.LittleEndian.Uint64(footer[8:])
	sums := (size + pageSize - 1) / pageSize * 8
	if end < 0 || size > uint64(end) || listing > uint64(end) || size+sums+listing != uint64(end) {
		return f.Damaged("it is cut short or has been added to")
	}
	f.size = int64(size)
	tail := make([]byte, sums+listing+16)
	if err := f.read(tail, f.size); err != nil {
		return err
	}
	if xxh3.Hash(tail) != binary.LittleEndian.Uint64(footer[16:]) {
		return f.Damaged("its checksum is wrong")
	}
	if err := json.Unmarshal(tail[sums:sums+listing], &f.directory); err != nil {
		return f.Damaged(err.Error())
	}
	f.sums = tail[:sums]
	return f.load(0)
}

// Path returns the name by which the file was opened.
func (f *File) Path() string { return f.path }

// Kind returns what the file holds, such as "kmeans".
func (f *File) Kind() string { return f.directory.Kind }

// Expect returns an error unless the file is of the given kind.
func (f *File) Expect(kind string) error {
	if f.Kind() != kind {
		return fmt.Errorf("%s: it was saved by %s, not by %s", f.path, f.Kind(), kind)
	}
	return nil
}

// Damaged returns the error for contents that make no sense.
func (f *File) Damaged(why string) error {
	return fmt.Errorf("%s: the file is damaged: %s", f.path, why)
}

// Section returns a section's bytes. Reading a damaged part of them is an error.
func (f *File) Section(name string) (*io.SectionReader, error) {
	for _, s := range f.directory.Sections {
		if s.Name == name && s.Offset >= 0 && s.Size >= 0 && s.Size <= f.size-s.Offset {
			return io.NewSectionReader(pages{f}, s.Offset, s.Size), nil
		}
	}
	return nil, f.Damaged("it has no section " + name)
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

type pages struct{ *File }

func (f pages) ReadAt(p []byte, offset int64) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if err := f.load(at - at%pageSize); err != nil {
			return n, err
		}
		n += copy(p[n:], f.page[at%pageSize:])
	}
	return n, nil
}

func (f *File) load(at int64) error {
	if len(f.page) > 0 && f.pageAt == at {
		return nil
	}
	if f.page == nil {
		f.page = make([]byte, pageSize)
	}
	page := f.page[:min(pageSize, f.size-at)]
	f.page = f.page[:0]
	if err := f.read(page, at); err != nil {
		return err
	}
	if len(page) == 0 || xxh3.Hash(page) != binary.LittleEndian.Uint64(f.sums[at/pageSize*8:]) {
		return f.Damaged("its checksum is wrong")
	}
	f.page, f.pageAt = page, at
	return nil
}
