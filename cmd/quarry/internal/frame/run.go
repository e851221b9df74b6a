package frame

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/pflag"

	"github.com/quarry/quarry/cmd/quarry/internal/progress"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
	"github.com/quarry/quarry/table"
)

// A Run is one call of a command: its flags, its session, and what it has to write at the end.
type Run struct {
	Command *Command
	env     Environment
	Flags   *pflag.FlagSet
	// Arguments holds the command's leading arguments, such as grep's pattern.
	Arguments []string
	// Inputs holds the other arguments: files, folders, globs, URIs or "-".
	Inputs []string
	// Session is open while the work runs.
	Session *mr.Session
	// Status is the exit status of a run that does not fail.
	Status int
	// KeepsMissing is set if the model uses missing values as they are.
	KeepsMissing bool

	engine   mrflag.Config
	profiles profiles
	progress *progress.Line
	change   *ownChange
	// dependents holds the flags that mean nothing without another.
	dependents []dependentFlag
	Reading
	Writing
	Summary
	Reporting
}

func newRun(c *Command, env Environment, flags *pflag.FlagSet) *Run {
	flags.SortFlags = false
	return &Run{Command: c, env: env, Flags: flags, change: new(ownChange), engine: mrflag.Config{Frugal: c.Frugal}}
}

func (r *Run) execute(ctx context.Context, args []string, work func(context.Context) error) error {
	err := r.takeArguments(args)
	if err == nil {
		err = r.runWithOutputs(ctx, work)
	}
	err = r.withChanges(withHint(err))
	_, badOption := errors.AsType[table.OptionError](err)
	_, badUsage := errors.AsType[exitError](err)
	if badUsage || badOption {
		return exitError{usageStatus, err}
	}
	if err != nil {
		return exitError{cmp.Or(r.Command.FailureStatus, 1), err}
	}
	if r.Status != 0 {
		return exitError{status: r.Status}
	}
	return nil
}

func (r *Run) takeArguments(args []string) error {
	c := r.Command
	required := c.LeadingArguments
	if !c.InputsOptional && !c.NoInputs {
		required++
	}
	if len(args) < required {
		return c.ErrMissingArgument()
	}
	if c.NoInputs && len(args) > c.LeadingArguments {
		return Usagef("unexpected argument %q: quarry %s", args[c.LeadingArguments], c.usage())
	}
	if err := r.engine.Check(); err != nil {
		return Usagef("%w", err)
	}
	r.Arguments, r.Inputs = args[:c.LeadingArguments], args[c.LeadingArguments:]
	return cmp.Or(r.Exclusive("header", "no-header"), r.refuseIdleFlags())
}

// runWithOutputs does the work between opening the outputs and committing them all.
func (r *Run) runWithOutputs(ctx context.Context, work func(context.Context) error) (err error) {
	r.started = time.Now()
	defer r.discardOutputs()
	if err := r.openOutputs(); err != nil {
		return err
	}
	if r.ReportFile.Wanted() {
		r.memory = report.TraceMemory()
		defer r.memory.Stop()
	}
	if width := terminalWidth(r.env.Stderr); width > 0 && !r.Quiet && os.Getenv("TERM") != "dumb" {
		r.progress = progress.Start(r.env.Stderr, width, os.Getenv("NO_COLOR") == "")
		defer r.progress.Stop()
	}
	if r.Session, err = r.env.Open(ctx, &r.engine); err != nil {
		return err
	}
	if r.uploads() {
		defer r.closeAfterUploads()
	}
	if err := r.openRemoteOutputs(ctx); err != nil {
		return cmp.Or(err, r.closeUnlessUploading())
	}
	Record(r, "start_seconds", time.Since(r.started).Seconds())
	r.Session.Watch(r.progress.Watcher())
	stopProfiles := r.profiles.start()
	err = r.runWork(ctx, work)
	if err = cmp.Or(err, stopProfiles()); err != nil {
		return err
	}
	r.progress.Stop()
	if err := r.writeSummary(); err != nil {
		return err
	}
	if err := r.writeReport(); err != nil {
		return err
	}
	if err := r.commitOutputs(); err != nil {
		return err
	}
	r.printSummary()
	return nil
}

// gracePeriod is how long to wait for interrupted work, which may be blocked reading a pipe.
const gracePeriod = time.Second

var errInterrupted = errors.New("interrupted")

// runWork runs the work and closes the session, and turns a panic or a signal into an error.
func (r *Run) runWork(ctx context.Context, work func(context.Context) error) (err error) {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("internal error: %v", cause)
			}
		}()
		debug.SetPanicOnFault(true) // Reading a mapped file that has shrunk then panics, and does not crash.
		if err := r.refuseForgottenNames(ctx); err != nil {
			done <- err
			return
		}
		done <- r.workAndFill(ctx, work)
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(gracePeriod):
			return errInterrupted
		}
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	return cmp.Or(err, r.closeUnlessUploading())
}
