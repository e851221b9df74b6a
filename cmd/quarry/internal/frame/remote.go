package frame

// Files at URIs are reached through the session's engine, so they are checked and opened once that has started.

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/quarry/quarry/internal/atomicfile"
	"github.com/quarry/quarry/internal/patherr"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr/engine"
)

// OpenSaved opens a model, an index or a state, from a local path or a URI.
func (r *Run) OpenSaved(path string) (*model.File, error) {
	if engine.IsURI(path) {
		return model.OpenIn(r.Session.Files(), path)
	}
	return model.Open(path)
}

// Upload starts a file at a URI.
func (r *Run) Upload(ctx context.Context, uri string) (engine.Upload, error) {
	uploader, ok := r.Session.Engine().(engine.Uploader)
	if !ok {
		return nil, patherr.Writing(uri, engine.ErrURI)
	}
	return uploader.Upload(ctx, uri)
}

// uploads reports whether an output needs the engine until it is committed.
func (r *Run) uploads() bool {
	return slices.ContainsFunc(r.outputs, func(o *Output) bool { return engine.IsURI(o.Path) && !o.isFolder() })
}

// openRemoteOutputs does for URIs what openOutputs does for local paths.
func (r *Run) openRemoteOutputs(ctx context.Context) error {
	for _, o := range r.outputs {
		if !engine.IsURI(o.Path) && !slices.ContainsFunc(r.allInputs(), engine.IsURI) {
			continue
		}
		if err := r.refuseRemoteReplacement(o); err != nil {
			return err
		}
		if engine.IsURI(o.Path) && !o.isFolder() {
			upload, err := r.Upload(ctx, o.Path)
			if err != nil {
				return err
			}
			o.upload, o.Writer = upload, upload
		}
	}
	return nil
}

// refuseRemoteReplacement refuses a folder that is not empty, and a file that is an input or of another kind.
func (r *Run) refuseRemoteReplacement(o *Output) error {
	listed, err := r.Session.Files().List(o.Path)
	switch {
	case o.Path == StandardOutput, errors.Is(err, fs.ErrNotExist), errors.Is(err, engine.ErrURI), err == nil && len(listed) == 0:
		return nil
	case err != nil:
		return err
	case o.isFolder():
		return Usagef("%s %s: %w", o.flag, o.Path, atomicfile.ErrNotEmpty)
	case len(listed) > 1 || listed[0].Size <= 0 || filepath.Base(listed[0].Path) != filepath.Base(o.Path):
		return nil // It is a folder, which Upload refuses, or holds nothing to lose.
	}
	for _, input := range r.allInputs() {
		files, _ := r.Session.Files().List(input) // Reading it will report any error.
		if slices.ContainsFunc(files, func(file engine.FileInfo) bool { return isSameListing(file, listed[0]) }) {
			return Usagef("%s %s is also an input", o.flag, o.Path)
		}
	}
	return r.refuseKind(o, kindOf(r.Session.Files(), o.Path))
}

var schemeAndHost = regexp.MustCompile(`^[^:/]{2,}:(//[^/]*)?`)

// isSameListing reports whether two listings show one file. A host can have several names, so size and time stand in for it.
func isSameListing(a, b engine.FileInfo) bool {
	return schemeAndHost.ReplaceAllString(a.Path, "") == schemeAndHost.ReplaceAllString(b.Path, "") &&
		a.Size == b.Size && time.Duration(a.Modified-b.Modified).Abs() < time.Second
}

// commitUploads comes before the local files are committed, since it is the likelier to fail.
func (r *Run) commitUploads() error {
	for _, o := range r.outputs {
		if o.upload != nil {
			if err := o.upload.Commit(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) closeUnlessUploading() error {
	if r.uploads() {
		return nil
	}
	return r.Session.Close()
}

// closeAfterUploads drops the uploads that were not committed, and then ends the session.
func (r *Run) closeAfterUploads() {
	for _, o := range r.outputs {
		if o.upload != nil {
			o.upload.Discard()
		}
	}
	_ = r.Session.Close() // The run's outcome is settled.
}
