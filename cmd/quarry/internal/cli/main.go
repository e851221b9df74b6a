// Package cli is the quarry command. Each subcommand is one file that registers
// itself: flags in, one library call, a table and a summary out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
	"github.com/quarry/quarry/mr/spark"
	"github.com/quarry/quarry/table"
)

// An environment is what a command reaches outside its files.
type environment struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// open starts the session that the engine flags describe.
	open func(context.Context, *mrflag.Config) (*mr.Session, error)
	args []string
}

// Main runs the command line and ends the process.
func Main() {
	mr.Init()
	signal.Ignore(syscall.SIGPIPE) // A closed pipe must not stop the other outputs from being written.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(execute(ctx, os.Args[1:], environment{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, open: openSession}))
}

func openSession(ctx context.Context, config *mrflag.Config) (*mr.Session, error) {
	return config.Open(ctx)
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, env environment) int {
	env.args = args
	root := newRoot(env)
	root.SetArgs(append([]string{}, args...))
	called, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	status := 2 // Whatever cobra refuses is wrong usage.
	if exit, ok := errors.AsType[exitError](err); ok {
		status, err = exit.status, exit.err
	}
	if err != nil {
		lines := []string{called.CommandPath() + ": " + err.Error()}
		if errors.Is(err, spark.ErrFailed) {
			lines = strings.Split(strings.ReplaceAll(lines[0], "\t", "  "), "\n") // The end of Spark's log follows.
		}
		for _, line := range lines {
			fmt.Fprintln(env.stderr, table.Printable(line))
		}
	}
	return status
}
