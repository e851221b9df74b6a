package stream

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/stream/internal/process"
)

// The ends of the names of a run's counters.
const (
	ownCounters = "own."
	badCounters = "bad"
	messages    = "messages"
)

// writeBytes is how much is written to a reducer at a time: half of what a pipe holds, so that it need not wait for more.
var writeBytes = threshold.Size{Normal: 32 << 10, Tiny: 32}

// programs starts the programs of one partition. An error fails the task, and close then stops them.
type programs struct {
	*params
	task    *mr.Task
	isMap   bool
	folder  string
	running []*process.Process
}

func (p *params) programs(t *mr.Task, isMap bool) *programs {
	return &programs{params: p, task: t, isMap: isMap}
}

func (p *programs) close() {
	for _, running := range p.running {
		running.Stop()
	}
	if p.folder != "" {
		_ = os.RemoveAll(p.folder) // What a program has made read-only may stay.
	}
}

// unpack writes the shipped files to a new folder. They can all be run, as in Hadoop.
func (p *programs) unpack(files []File) error {
	parent, err := filepath.Abs(p.task.TempDir())
	if err != nil {
		return err
	}
	if p.folder, err = os.MkdirTemp(parent, "quarry-stream-"); err != nil {
		return err
	}
	// A process that was forked while a script was open for writing would make it "busy", and so unable to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, file := range files {
		path := filepath.Join(p.folder, filepath.FromSlash(file.Name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, file.Contents, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// start starts a program, whose lines go to consume. Input names a mapper's file.
func (p *programs) start(role, line, input string, consume func(lines []byte)) *program {
	if line == "" {
		return &program{programs: p, consume: consume}
	}
	if files := p.Shipped.Get(p.task); len(files) > 0 && p.folder == "" {
		p.task.Fail(p.unpack(files))
	}
	c := process.Command{Line: line, Name: "the " + role, Dir: p.folder, Env: []string{
		fmt.Sprint("mapreduce_task_partition=", p.task.Partition()),
		fmt.Sprint("mapreduce_task_ismap=", p.isMap),
		fmt.Sprint("mapreduce_job_reduces=", p.Reducers),
	}}
	if input != "" {
		c.Name += " of " + input
		c.Env = append(c.Env, "mapreduce_map_input_file="+input, "map_input_file="+input) // The second is Hadoop 1's name.
	}
	if p.folder != "" {
		c.Env = append(c.Env, "PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+p.folder)
	}
	started, err := process.Start(p.task.Context(), c, consume)
	p.task.Fail(err)
	p.running = append(p.running, started)
	return &program{programs: p, process: started}
}

// A program is a mapper, a combiner or a reducer. Without a process, it passes its input straight to consume.
type program struct {
	programs *programs
	process  *process.Process
	consume  func(lines []byte)
	pending  []byte
}

func (p *program) write(lines []byte) {
	if p.process == nil {
		p.consume(lines)
		return
	}
	p.programs.task.Fail(p.process.Write(lines))
}

func (p *program) writeGroup(g group) {
	limit := writeBytes.Get()
	for tail := range strings.Lines(g.tails) {
		p.pending = append(append(p.pending, g.key...), tail...)
		if len(p.pending) >= limit {
			p.write(p.pending)
			p.pending = p.pending[:0]
		}
	}
}

// finish waits for the program, if there is one, and adds up its counters.
func (p *program) finish() {
	if p == nil {
		return
	}
	if len(p.pending) > 0 {
		p.write(p.pending)
	}
	if p.process == nil {
		return
	}
	owner, t := p.programs, p.programs.task
	report, err := p.process.Wait()
	t.Fail(err)
	p.process.Stop()
	owner.running = slices.DeleteFunc(owner.running, func(other *process.Process) bool { return other == p.process })
	for name, n := range report.Counters {
		t.Count(owner.Counter+ownCounters+name, n)
	}
	t.Count(owner.Counter+badCounters, report.BadCounters)
	t.Count(owner.Counter+messages, report.Messages)
}
