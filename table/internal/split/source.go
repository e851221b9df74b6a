// Package split cuts text files into partitions of whole records, at offsets that are
// set by the input alone.
//
// Tasks read their own ranges of plain files. What can be read only from its start, such
// as gzip or a pipe, is decoded once into the engine's store and cut at the same offsets.
// One large gzip file is not stored, but parsed while it inflates.
package split

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

// A File is one input, and what a task needs to know to read it.
type File struct {
	engine.FileInfo
	Coding
	Member Member
	// Root is the folder or the archive in which the file was found, if it was not named itself.
	Root string
	// Start is the offset of the first record in the decoded text, and Line its line.
	Start, Line int64
	// detectLater leaves the coding to be found by the task that reads the file, which is then one range.
	detectLater bool
}

func (f *File) isPipe() bool { return f.Size < 0 }

// storedBytes is how much of a file system the file takes.
func (f *File) storedBytes() int64 {
	if f.InArchive() {
		return f.Member.PackedBytes
	}
	return f.Size
}

// Place says where a line of the decoded text is, for a message.
func (f *File) Place(line int64) string {
	if f.JSONArray {
		return fmt.Sprintf("%s, object %d", f.Name, line)
	}
	return fmt.Sprintf("%s, line %d", f.Name, line)
}

// Seekable reports whether the decoded text is the file's own bytes, at any offset.
func (f *File) Seekable() bool { return !f.isPipe() && !f.InArchive() && f.Coding == Coding{} }

// Options say how to open the inputs.
type Options struct {
	Expected
	Stdin      io.Reader
	SplitBytes int64
}

// A Source is the files of one input.
type Source struct {
	// Columns is the width of the table, if the text is one.
	Columns int
	// Files may have their Start and Line moved on until Chunks is first called.
	Files []File
	// PassedOver names what folders and archives hold that is hidden, unfinished or not a file.
	PassedOver []string

	session *mr.Session
	options Options
	pipes   []*Head // by file
	drained bool    // the pipes have been read
	chunked *chunked
}

// List finds the files that paths name, where "-" is standard input.
func List(session *mr.Session, paths []string, options Options) (*Source, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input was named: give a file, or - for standard input")
	}
	if options.Stdin == nil {
		options.Stdin = os.Stdin
	}
	s := &Source{session: session, options: options}
	stdin := false
	for _, path := range paths {
		if path == "-" {
			if stdin {
				return nil, errors.New("standard input can be named only once")
			}
			s.Files = append(s.Files, File{FileInfo: engine.FileInfo{Name: "standard input", Size: -1}})
			stdin = true
			continue
		}
		if err := s.add(path, len(paths) == 1); err != nil {
			return nil, err
		}
	}
	s.pipes = make([]*Head, len(s.Files))
	return s, nil
}

// Replace makes a file stand for text that the driver has made from it.
func (s *Source) Replace(file int, text []byte) error {
	if head := s.pipes[file]; head != nil {
		if err := head.stream.Close(); err != nil {
			return err
		}
	}
	f := &s.Files[file]
	*f = File{FileInfo: engine.FileInfo{Name: f.Name, Size: -1}, Root: f.Root, Line: 1}
	s.pipes[file] = &Head{stream: &stream{name: f.Name, Reader: bytes.NewReader(text)}}
	return s.pipes[file].Extend(headBytes)
}

// headsAtOnce hides some of the delay of a remote file system.
const headsAtOnce = 8

// Opening a small file costs more than reading it, so only the first eagerFiles are opened twice.
var eagerFiles = threshold.Size{Normal: 64, Tiny: 2}

const smallFile = 256 << 10

// FindCodings detects how the files are compressed and encoded. It takes the place of
// [Source.EachHead] for text in which no header has to be looked for.
func (s *Source) FindCodings(ctx context.Context) error {
	for i := eagerFiles.Get(); i < len(s.Files); i++ {
		if f := &s.Files[i]; !f.isPipe() && !f.InArchive() && f.Size <= min(smallFile, cmp.Or(s.options.SplitBytes, int64(minSplit.Get()))) {
			f.detectLater, f.Line = true, 1
		}
	}
	return s.EachHead(ctx, func(int, *Head) error { return nil })
}

// EachHead calls look with the head of each file, several at a time, and
// returns the error of the earliest.
func (s *Source) EachHead(ctx context.Context, look func(file int, head *Head) error) error {
	errs := make([]error, len(s.Files))
	var next atomic.Int64
	var failed atomic.Bool // Earlier files have all been taken by then, and are finished.
	var running sync.WaitGroup
	for range min(headsAtOnce, len(s.Files)) {
		running.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1) - 1)
				if i >= len(errs) {
					return
				}
				if s.Files[i].detectLater {
					continue
				}
				errs[i] = s.WithHead(ctx, i, func(head *Head) error { return look(i, head) })
				if errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}

// WithHead calls look with the start of a file's decoded text. Every file must be looked
// at before Chunks is called, since that is how its coding is found.
func (s *Source) WithHead(ctx context.Context, file int, look func(*Head) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if head := s.pipes[file]; head != nil {
		return look(head)
	}
	head, err := s.openHead(ctx, &s.Files[file])
	if err != nil {
		return err
	}
	if s.Files[file].isPipe() {
		s.pipes[file] = head
		return look(head)
	}
	return closeAfter(look(head), head.stream)
}

// closeAfter prefers an error in closing, since a file that changed explains any other.
func closeAfter(err error, c io.Closer) error {
	if closeErr := c.Close(); closeErr != nil {
		return closeErr
	}
	return err
}
