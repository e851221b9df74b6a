package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/tricluster"
)

const lockRetry = 20 * time.Millisecond

// findWithState adds the input to the saved state, and returns the triclusters of all that it holds.
func (t *triclusterRun) findWithState(ctx context.Context) (_ *tricluster.Result, err error) {
	if t.state == frame.StandardOutput {
		return nil, frame.Usagef("--state %s: the state must be a file", t.state)
	}
	if err := t.CheckOwnFile("state", t.state); err != nil {
		return nil, err
	}
	var online *tricluster.Online
	if len(t.Inputs) > 0 {
		online, err = t.addBatch(ctx)
	} else if online, err = t.loadState(); err == nil {
		err = cmp.Or(t.checkSizes(len(online.Columns())), t.prepare(ctx, online.Columns()))
	}
	if err != nil {
		return nil, err
	}
	return online.Triclusters(ctx, t.Session, t.search)
}

func (t *triclusterRun) addBatch(ctx context.Context) (*tricluster.Online, error) {
	replace, release, err := t.claimState(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	var earlier []string
	online, err := t.loadState()
	if err == nil {
		earlier = online.Columns()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	data, err := t.read(ctx, earlier)
	if err != nil {
		return nil, err
	}
	if online == nil {
		online = tricluster.NewOnline(data.Text...)
	}
	if err := t.prepare(ctx, online.Columns()); err != nil {
		return nil, err
	}
	before := online.Len()
	if err := online.AddData(ctx, data); err != nil {
		return nil, err
	}
	tuple, _ := tupleNouns(len(data.Text))
	added := online.Len() - before
	t.Say("Added %s to %s.", frame.Count(added, "new "+tuple), t.state)
	frame.Record(t.Run, "added", added)
	if added == 0 {
		return online, nil
	}
	save := func() error { return replace(online) }
	return online, t.ChangeOwnFile(ctx, "the batch has been added to "+t.state, save)
}

// claimState sees to it that no other run's batch is lost between reading the state and replacing it.
// A local state is locked meanwhile. At a URI a lock could outlive its machine, so the later of two runs fails instead.
func (t *triclusterRun) claimState(ctx context.Context) (replace func(*tricluster.Online) error, release func(), err error) {
	if !engine.IsURI(t.state) {
		lock, err := t.lockState(ctx)
		replace = func(online *tricluster.Online) error { return model.Create(t.state, tricluster.StateKind, online.Save) }
		return replace, func() { _ = lock.Close() }, err
	}
	upload, err := t.Upload(ctx, t.state)
	if err != nil {
		return nil, nil, err
	}
	return func(online *tricluster.Online) error {
		if err := model.Write(upload, tricluster.StateKind, online.Save); err != nil {
			return err
		}
		return upload.CommitIfUnchanged()
	}, upload.Discard, nil
}

// lockState locks a file beside the state, which itself is replaced on each save. The
// lock ends with the process; the file stays, since removing it could let two runs in.
func (t *triclusterRun) lockState(ctx context.Context) (*flock.Flock, error) {
	path := t.state
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// NFS gives an exclusive lock only on a file that is open for writing.
	lock := flock.New(path+".lock", flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		if !t.Quiet {
			t.PrintNow("Waiting for another run to finish with %s.", t.state)
		}
		_, err = lock.TryLockContext(ctx, lockRetry)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", t.state, err)
	}
	return lock, nil
}

func (t *triclusterRun) loadState() (*tricluster.Online, error) {
	file, err := t.OpenSaved(t.state)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return tricluster.LoadOnline(file)
}

var numberedColumn = regexp.MustCompile(`^c\d+$`)

// ownNames leaves out the names c1, c2… that a file without a header is given.
func ownNames(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), numberedColumn.MatchString)
}

func hasHeader(names []string) bool { return len(ownNames(names)) > 0 }

// checkPositions decides whether a batch whose names are not the state's may be added by position.
// That cannot be undone, so it takes a side without a header, or a --columns that no name contradicts.
func (t *triclusterRun) checkPositions(names, earlier []string) error {
	if hasHeader(names) && hasHeader(earlier) {
		const advice = "list the input's columns in the state's order with --columns"
		mismatch := fmt.Sprintf("%s holds %s, and the input has %s", t.state, frame.List(earlier), frame.List(names))
		for i, name := range names {
			if j := slices.IndexFunc(earlier, func(other string) bool { return strings.EqualFold(name, other) }); j >= 0 && j != i {
				return fmt.Errorf("%s, so its %s would be stored as %s; %s", mismatch, name, earlier[i], advice)
			}
		}
		if t.Columns == "" {
			return fmt.Errorf("%s; %s", mismatch, advice)
		}
	}
	t.Warn(fmt.Sprintf("the input's columns %s were added, by position, to the state's %s", frame.List(names), frame.List(earlier)))
	return nil
}
