package local

import (
	"context"
	"os"

	"github.com/quarry/quarry/internal/atomicfile"
	"github.com/quarry/quarry/internal/patherr"
	"github.com/quarry/quarry/mr/engine"
)

// Save implements engine.Engine.
func (e *Engine) Save(ctx context.Context, stage *engine.Stage, folder, suffix string) (engine.Counters, error) {
	if engine.IsURI(folder) {
		return engine.Counters{}, patherr.Writing(folder, engine.ErrURI)
	}
	r, err := e.newRun(stage)
	if err != nil {
		return engine.Counters{}, err
	}
	staging, err := atomicfile.CreateFolder(folder)
	if err != nil {
		return engine.Counters{}, patherr.Writing(folder, err)
	}
	defer staging.Discard()
	counters, err := r.execute(ctx, func() output { return &partOutput{folder: folder, staging: staging, suffix: suffix} })
	if err != nil {
		return counters, err
	}
	return counters, patherr.Writing(folder, staging.Commit("_SUCCESS"))
}

type partOutput struct {
	folder, suffix string
	staging        *atomicfile.Folder
	file           *os.File
}

func (o *partOutput) begin(int) {}

func (o *partOutput) write(from, _ int, block []byte) (err error) {
	if o.file == nil {
		if o.file, err = os.Create(o.staging.Path(engine.PartName(from, o.suffix))); err != nil {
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
