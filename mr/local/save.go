package local

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/quarry/quarry/internal/patherr"
	"github.com/quarry/quarry/mr/engine"
)

// Save implements engine.Engine. The parts are written to a hidden folder beside
// the wanted one, which takes its name at the end.
func (e *Engine) Save(ctx context.Context, stage *engine.Stage, folder, suffix string) (engine.Counters, error) {
	if engine.IsURI(folder) {
		return engine.Counters{}, patherr.Writing(folder, engine.ErrURI)
	}
	r, err := e.newRun(stage)
	if err != nil {
		return engine.Counters{}, err
	}
	target, err := emptyFolder(folder)
	if err != nil {
		return engine.Counters{}, patherr.Writing(folder, err)
	}
	staging := filepath.Join(filepath.Dir(target), ".quarry-"+rand.Text())
	if err := os.Mkdir(staging, 0o777); err != nil {
		return engine.Counters{}, patherr.Writing(folder, err)
	}
	defer func() { _ = os.RemoveAll(staging) }()
	counters, err := r.execute(ctx, func() output { return &partOutput{folder: folder, staging: staging, suffix: suffix} })
	if err != nil {
		return counters, err
	}
	return counters, patherr.Writing(folder, commit(staging, target))
}

// emptyFolder returns the real path of a folder that is absent or empty.
func emptyFolder(folder string) (string, error) {
	entries, err := os.ReadDir(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return filepath.Abs(folder)
	case err != nil:
		return "", err
	case len(entries) > 0:
		return "", errors.New("the folder is not empty")
	}
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return "", err
	}
	return filepath.Abs(folder)
}

func commit(staging, target string) error {
	if err := os.WriteFile(filepath.Join(staging, "_SUCCESS"), nil, 0o666); err != nil {
		return err
	}
	if existing, err := os.Stat(target); err == nil {
		if err := errors.Join(os.Chmod(staging, existing.Mode()), os.Remove(target)); err != nil {
			return err
		}
	}
	return os.Rename(staging, target)
}

type partOutput struct {
	folder, staging, suffix string
	file                    *os.File
}

func (o *partOutput) begin(int) {}

func (o *partOutput) write(from, _ int, block []byte) (err error) {
	if o.file == nil {
		if o.file, err = os.Create(filepath.Join(o.staging, engine.PartName(from, o.suffix))); err != nil {
			return patherr.Writing(o.folder, err)
		}
	}
	_, err = o.file.Write(block)
	return patherr.Writing(o.folder, err)
}

func (o *partOutput) end() error {
	if o.file == nil {
		return nil
	}
	file := o.file
	o.file = nil
	return patherr.Writing(o.folder, file.Close())
}
