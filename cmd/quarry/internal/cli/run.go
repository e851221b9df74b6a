package cli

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

// A run is one call of a command: its flags, its session, and what it has to write at the end.
type run struct {
	command *command
	env     environment
	flags   *pflag.FlagSet
	// arguments are the leading ones, and inputs the rest.
	arguments, inputs []string
	session           *mr.Session
	// status is the exit status of a run that does not fail.
	status int

	engine   mrflag.Config
	profiles profiles
	progress *progress.Line
	reading
	writing
	summary
	reporting
}

func newRun(c *command, env environment, flags *pflag.FlagSet) *run {
	flags.SortFlags = false
	return &run{command: c, env: env, flags: flags, engine: mrflag.Config{Frugal: c.frugal}}
}

func (r *run) execute(ctx context.Context, args []string, work func(context.Context) error) error {
	err := r.takeArguments(args)
	if err == nil {
		err = r.perform(ctx, work)
	}
	_, badOption := errors.AsType[table.OptionError](err)
	if _, badUsage := errors.AsType[exitError](err); badUsage || badOption {
		return exitError{2, err}
	}
	if err != nil {
		return exitError{cmp.Or(r.command.failure, 1), withHint(err)}
	}
	if r.status != 0 {
		return exitError{status: r.status}
	}
	return nil
}

func (r *run) takeArguments(args []string) error {
	c := r.command
	if len(args) < c.leading || len(args) == c.leading && !c.inputsOptional && !c.noInputs {
		return c.errMissingArgument()
	}
	if c.noInputs && len(args) > c.leading {
		return usagef("unexpected argument %q: quarry %s", args[c.leading], c.usage())
	}
	if err := r.engine.Check(); err != nil {
		return usagef("%w", err)
	}
	r.arguments, r.inputs = args[:c.leading], args[c.leading:]
	return r.exclusive("header", "no-header")
}

// perform does the work between opening the outputs and committing them all.
func (r *run) perform(ctx context.Context, work func(context.Context) error) (err error) {
	r.started = time.Now()
	defer r.discardOutputs()
	if err := r.openOutputs(); err != nil {
		return err
	}
	if r.reportFile.wanted() {
		r.memory = report.TraceMemory()
		defer r.memory.Stop()
	}
	if width := terminalWidth(r.env.stderr); width > 0 && !r.quiet && os.Getenv("TERM") != "dumb" {
		r.progress = progress.Start(r.env.stderr, width, os.Getenv("NO_COLOR") == "")
		defer r.progress.Stop()
	}
	if r.session, err = r.env.open(ctx, &r.engine); err != nil {
		return err
	}
	record(r, "start_seconds", time.Since(r.started).Seconds())
	r.session.Watch(r.progress.Watcher())
	stopProfiles := r.profiles.start()
	err = r.supervise(ctx, work)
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

// patience is how long interrupted work may take to stop. It can be stuck in reading a pipe.
const patience = time.Second

var errInterrupted = errors.New("interrupted; no output was written")

// supervise runs the work and closes the session, and turns a panic or a signal into an error.
func (r *run) supervise(ctx context.Context, work func(context.Context) error) (err error) {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("internal error: %v", cause)
			}
		}()
		debug.SetPanicOnFault(true)
		done <- work(ctx)
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(patience):
			return errInterrupted
		}
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	return cmp.Or(err, r.session.Close())
}
