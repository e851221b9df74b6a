package spark

import (
	"bufio"
	"context"
	"errors"
	"slices"

	"github.com/quarry/quarry/internal/patherr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/internal/wire"
)

// Upload implements [engine.Uploader]. The bytes stream through Spark's Hadoop client.
func (e *Engine) Upload(ctx context.Context, uri string) (engine.Upload, error) {
	conn, err := e.app.bridge.Take(ctx)
	if err != nil {
		return nil, patherr.Writing(uri, e.app.explain(ctx, err))
	}
	stream := &fileStream{ctx: ctx, app: e.app, conn: conn, uri: uri}
	stream.unwatch = context.AfterFunc(ctx, func() { conn.Cancel(patience) })
	file := remoteFile{bufio.NewWriterSize(stream, chunkBytes), stream}
	if err := stream.ask(wire.CreateFile, []byte(uri)); err != nil {
		file.Discard()
		return nil, err
	}
	return file, nil
}

type remoteFile struct {
	*bufio.Writer
	stream *fileStream
}

func (f remoteFile) Commit() error { return f.commit(0) }

func (f remoteFile) CommitIfUnchanged() error { return f.commit(1) }

func (f remoteFile) commit(ifUnchanged int64) error {
	defer f.Discard()
	if err := f.Flush(); err != nil {
		return err
	}
	return f.stream.ask(wire.CommitFile, nil, ifUnchanged)
}

// Discard hangs up, and waits until the bridge has dropped whatever was not committed.
func (f remoteFile) Discard() {
	f.stream.unwatch()
	f.stream.conn.Cancel(patience)
	f.stream.conn.Drain()
}

// A fileStream has a connection to itself, so that even a killed driver leaves no half of a file.
type fileStream struct {
	ctx     context.Context
	app     *application
	conn    *wire.Conn
	uri     string
	unwatch func() bool
}

func (s *fileStream) Write(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, chunkBytes) {
		if err := s.ask(wire.WriteFile, chunk); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

func (s *fileStream) ask(kind wire.Kind, data []byte, numbers ...int64) error {
	err := s.conn.Send(kind, data, numbers...)
	if err == nil {
		_, err = s.conn.Receive()
	}
	if err == nil {
		return nil
	}
	if _, refused := errors.AsType[*wire.Refusal](err); !refused {
		err = s.app.explain(s.ctx, err)
	}
	return patherr.Writing(s.uri, err)
}
