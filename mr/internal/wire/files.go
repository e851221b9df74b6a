package wire

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/quarry/quarry/mr/engine"
)

// readBytes bounds the array that the bridge needs for one read.
const readBytes = 4 << 20

// Files is a file system that reads local paths itself and asks the bridge about URIs.
// The function lends it a connection for one request.
type Files func(use func(*Conn) error) error

// ask sends a request about a path and passes on each frame of the answer.
func (f Files) ask(kind Kind, path string, numbers []int64, each func(Frame)) error {
	err := f(func(conn *Conn) error {
		if err := conn.Send(kind, []byte(path), numbers...); err != nil {
			return err
		}
		for {
			frame, err := conn.Receive()
			if err != nil {
				return err
			}
			each(frame)
			if frame.Kind == End {
				return nil
			}
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// List implements engine.FileSystem.
func (f Files) List(pattern string) (files []engine.FileInfo, err error) {
	if !engine.IsURI(pattern) {
		return engine.LocalFiles{}.List(pattern)
	}
	err = f.ask(ListFiles, pattern, nil, func(frame Frame) {
		path := string(frame.Data)
		if frame.Kind == Data {
			files = append(files, engine.FileInfo{Name: path, Path: path, Size: frame.Numbers[0], Modified: frame.Numbers[1]})
		}
	})
	return files, err
}

// Open implements engine.FileSystem.
func (f Files) Open(info engine.FileInfo) (engine.File, error) {
	if !engine.IsURI(info.Path) {
		file, err := engine.LocalFiles{}.Open(info)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w where a task ran; put it on a file system that all the machines share", err)
		}
		return file, err
	}
	file := remoteFile{f, info}
	if err := file.unchanged(); err != nil {
		return nil, err
	}
	return file, nil
}

type remoteFile struct {
	files  Files
	listed engine.FileInfo
}

func (f remoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		length := min(int64(len(p)-n), readBytes, f.listed.Size-offset)
		if length <= 0 {
			return n, io.EOF
		}
		if err := f.files.ask(ReadFile, f.listed.Path, []int64{offset, length}, func(frame Frame) { copy(p[n:], frame.Data) }); err != nil {
			return n, err
		}
		n, offset = n+int(length), offset+length
	}
	return n, nil
}

func (f remoteFile) Close() error { return f.unchanged() }

func (f remoteFile) unchanged() error {
	var changed error
	err := f.files.ask(StatFile, f.listed.Path, nil, func(now Frame) {
		size, modified := now.Numbers[0], now.Numbers[1]
		if sameTime(modified, f.listed.Modified) {
			modified = f.listed.Modified
		}
		changed = f.listed.Unchanged(size, modified)
	})
	return errors.Join(err, changed)
}

// sameTime compares at the coarser precision: some object stores list a file's time in
// milliseconds, and give it in whole seconds when asked for that file alone.
func sameTime(a, b int64) bool {
	const second = int64(time.Second)
	return a == b || (a%second == 0 || b%second == 0) && max(a-b, b-a) < second
}
