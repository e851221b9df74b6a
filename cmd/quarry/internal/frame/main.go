// Package frame is what all of quarry's commands share. A command is flags in, one library
// call, and a table and a summary out. It calls [Register] with a [Command], whose work gets
// the flags, inputs, outputs, summary and report from a [Run].
//
// What only one family of commands shares is in the packages below this one.
package frame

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

// An Environment is a command's standard streams and engine, which tests replace.
type Environment struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Open starts the session that the engine flags describe.
	Open func(context.Context, *mrflag.Config) (*mr.Session, error)
	args []string
}

// Main runs the command line and ends the process.
func Main() {
	mr.Init()
	signal.Ignore(syscall.SIGPIPE) // A closed pipe must not stop the other outputs from being written.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(Execute(ctx, os.Args[1:], Environment{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Open: openSession}))
}

func openSession(ctx context.Context, config *mrflag.Config) (*mr.Session, error) {
	return config.Open(ctx)
}

// Execute runs one command line and returns its exit status.
func Execute(ctx context.Context, args []string, env Environment) int {
	env.args = args
	root := newRoot(env)
	root.SetArgs(append([]string{}, args...))
	called, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	status := usageStatus // Whatever cobra refuses is wrong usage.
	if exit, ok := errors.AsType[exitError](err); ok {
		status, err = exit.status, exit.err
	}
	if err != nil {
		lines := []string{called.CommandPath() + ": " + err.Error()}
		if errors.Is(err, spark.ErrFailed) {
			lines = strings.Split(strings.ReplaceAll(lines[0], "\t", "  "), "\n") // The end of Spark's log follows.
		}
		for _, line := range lines {
			fmt.Fprintln(env.Stderr, table.Printable(line))
		}
	}
	return status
}
