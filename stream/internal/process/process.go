// Package process runs a shell command as a filter of lines, for one goroutine, without deadlock.
//
// Each of the three pipes has a goroutine of its own, and the caller takes the program's
// output whenever it waits to give it input. So a program may write any amount before it reads.
package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/threshold"
)

var (
	// readBytes is how much is read at a time: what a pipe holds.
	readBytes = threshold.Size{Normal: 64 << 10, Tiny: 16}
	// longestLine bounds the memory that output without a newline can take.
	longestLine = threshold.Size{Normal: scan.MaxRecord, Tiny: 1 << 20}
)

// patience is how long a pipe may stay open and silent after the program has ended.
// Only a process that has left the program's group can hold it so.
const patience = time.Second

// A Command is a line for sh, with where it runs.
type Command struct {
	Line string
	// Name says in errors which program this is.
	Name string
	// Dir is the working folder, and Env is added to the environment.
	Dir string
	Env []string
}

// A Process is a running command. The caller must Stop it.
type Process struct {
	ctx     context.Context
	name    string
	group   *group
	consume func(lines []byte)

	stdin, stdout, stderr *os.File
	// Each slice on toWrite is answered on written, and each on output is answered on consumed.
	toWrite, output   chan []byte
	written, consumed chan struct{}
	// ended is set when the program has ended, and finished is closed once standard error has too.
	ended             atomic.Bool
	finished, stopped chan struct{}
	exit, outputErr   error
	report            Report
}

// Start starts a command. Write and Wait pass its output to consume, as whole lines that are on loan.
func Start(ctx context.Context, c Command, consume func(lines []byte)) (*Process, error) {
	p := &Process{
		ctx: ctx, name: c.Name, consume: consume,
		toWrite: make(chan []byte), output: make(chan []byte), written: make(chan struct{}, 1), consumed: make(chan struct{}, 1),
		finished: make(chan struct{}), stopped: make(chan struct{}),
	}
	cmd := exec.Command("sh", "-c", c.Line)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	if err := p.start(cmd); err != nil {
		p.closePipes()
		return nil, fmt.Errorf("%s cannot start: %w", c.Name, err)
	}
	reported := make(chan struct{})
	go p.writeInput()
	go p.readOutput(p.output)
	go func() {
		p.report.read(pipeReader{p, p.stderr})
		close(reported)
	}()
	go func() {
		p.exit = cmd.Wait()
		p.ended.Store(true)
		p.group.kill()
		_ = p.stdin.Close()
		_ = p.stdout.SetReadDeadline(time.Now().Add(patience))
		_ = p.stderr.SetReadDeadline(time.Now().Add(patience))
		<-reported
		close(p.finished)
	}()
	return p, nil
}

func (p *Process) start(cmd *exec.Cmd) (err error) {
	var theirs [3]*os.File
	defer func() { closeAll(theirs[:]...) }()
	var errs [3]error
	theirs[0], p.stdin, errs[0] = os.Pipe()
	p.stdout, theirs[1], errs[1] = os.Pipe()
	p.stderr, theirs[2], errs[2] = os.Pipe()
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	p.group, err = startInGroup(cmd)
	return err
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // It may be nil, or closed already.
	}
}

func (p *Process) closePipes() { closeAll(p.stdin, p.stdout, p.stderr) }

func (p *Process) writeInput() {
	for text := range p.toWrite {
		_, _ = p.stdin.Write(text) // A program such as head need not read it all. Its status says whether it failed.
		p.written <- struct{}{}
	}
}

// A pipeReader gives up on a silent pipe once the program has ended.
type pipeReader struct {
	process *Process
	pipe    *os.File
}

func (r pipeReader) Read(buffer []byte) (int, error) {
	if r.process.ended.Load() {
		_ = r.pipe.SetReadDeadline(time.Now().Add(patience))
	}
	return r.pipe.Read(buffer)
}

func (p *Process) readOutput(output chan<- []byte) {
	defer close(output)
	buffer, held := make([]byte, readBytes.Get()), 0
	for {
		n, err := pipeReader{p, p.stdout}.Read(buffer[held:])
		whole := 0
		if last := bytes.LastIndexByte(buffer[held:held+n], '\n'); last >= 0 {
			whole = held + last + 1
		}
		held += n
		if err != nil && held > whole {
			buffer = append(buffer[:held], '\n')
			held, whole = len(buffer), len(buffer)
		}
		if whole > 0 && !p.pass(output, buffer[:whole]) || err != nil {
			return
		}
		if whole > 0 {
			held = copy(buffer, buffer[whole:held])
		}
		if held >= longestLine.Get() {
			p.outputErr = fmt.Errorf("%s wrote a line of over %d MiB, which is the limit", p.name, longestLine.Get()>>20)
			return
		}
		if held == len(buffer) {
			buffer = append(buffer, make([]byte, held)...)
		}
	}
}

// pass lends lines to the caller's goroutine, and reports whether it wants more.
func (p *Process) pass(output chan<- []byte, lines []byte) bool {
	select {
	case output <- lines:
	case <-p.stopped:
		return false
	}
	select {
	case <-p.consumed:
		return true
	case <-p.stopped:
		return false
	}
}

// consumeUntil takes output until an event.
func (p *Process) consumeUntil(event <-chan struct{}) error {
	for event != nil || p.output != nil {
		select {
		case <-event:
			return nil
		case lines, open := <-p.output:
			if !open {
				p.output = nil
				if p.outputErr != nil {
					return p.outputErr
				}
				continue
			}
			p.consume(lines)
			p.consumed <- struct{}{}
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		}
	}
	return nil
}

// Write gives the program some input. It fails as soon as the program has.
func (p *Process) Write(text []byte) error {
	if p.ended.Load() {
		if p.exit == nil {
			return nil
		}
		_, err := p.Wait()
		return err
	}
	p.toWrite <- text
	return p.consumeUntil(p.written)
}

// Wait ends the program's input, and takes the rest of its output.
func (p *Process) Wait() (Report, error) {
	_ = p.stdin.Close()
	if err := p.consumeUntil(nil); err != nil {
		return Report{}, err
	}
	if err := p.consumeUntil(p.finished); err != nil {
		return Report{}, err
	}
	if exit, failed := errors.AsType[*exec.ExitError](p.exit); failed {
		return Report{}, fmt.Errorf("%s ended with %w%s", p.name, exit, p.report.lastWords())
	}
	if err := cmp.Or(p.exit, p.report.err); err != nil {
		return Report{}, fmt.Errorf("%s: %w", p.name, err)
	}
	return p.report, nil
}

// Stop kills the program and all that it has started, if they still run.
func (p *Process) Stop() {
	close(p.stopped)
	close(p.toWrite)
	p.group.kill()
	p.closePipes()
	<-p.finished
}
