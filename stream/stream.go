// Package stream runs a MapReduce job whose mapper, combiner and reducer are programs in
// any language, by the protocol of Hadoop Streaming.
//
// Map: a mapper gets the lines of one split of one file on standard input, and writes lines.
// A line's key is what comes before its first tab, or else all of it.
//
// Reduce: a reducer gets all the lines of its keys, sorted by the keys' bytes. Lines of one key
// are in the order of the input. What the reducers write, one after another, is the result.
//
// On standard error, reporter:counter:GROUP,NAME,AMOUNT adds to a counter. A status other than 0 ends the job.
package stream

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Options describe a job. Each program is a command line for sh.
type Options struct {
	// Without a Mapper or a Reducer, that step passes its lines on as they are.
	Mapper, Reducer string
	// A Combiner is run on sorted parts of a mapper's output, to shrink the shuffle.
	Combiner string
	// Reducers is 1 by default, as in Hadoop, so that one program sees every key.
	Reducers int
	// MapOnly makes the mappers' lines the result, in the order of the input.
	MapOnly bool
	// Files are put in a new folder, in which the programs then run. Otherwise they run in the task's working folder.
	Files []File
}

// A File is shipped to every task.
type File struct {
	// Name is a relative path, with slashes.
	Name     string
	Contents []byte
}

// MaxReducers is the most that [Options.Reducers] can be.
const MaxReducers = 10_000

func (o *Options) check() error {
	switch {
	case o.Reducers < 0 || o.Reducers > MaxReducers:
		return fmt.Errorf("there can be from 1 to %d reducers, not %d", MaxReducers, o.Reducers)
	case o.MapOnly && (o.Reducer != "" || o.Combiner != "" || o.Reducers > 0):
		return errors.New("a job that only maps has no reducer and no combiner")
	}
	named := map[string]bool{}
	for _, file := range o.Files {
		if !fs.ValidPath(file.Name) {
			return fmt.Errorf("a shipped file cannot be named %q", file.Name)
		}
		if named[file.Name] {
			return fmt.Errorf("two shipped files are named %q", file.Name)
		}
		named[file.Name] = true
	}
	return nil
}

// A Result is the output of a job that has run.
type Result struct {
	// Lines holds a partition for each reducer. Its Len is the number of lines.
	Lines mr.Cached[table.Chunk]
	// Counters holds the programs' counters, by group and name.
	Counters map[string]map[string]int64
	// BadCounters counts the lines that started with reporter:counter: but could not be read,
	// and Messages the programs' other lines on standard error.
	BadCounters, Messages int64
}

// runs keeps the counters of one run apart from those of another.
var runs atomic.Int64

// Run runs a job on lines of text.
func Run(ctx context.Context, in *table.TextInput, options Options) (*Result, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	chunks, err := in.Chunks(ctx, false)
	if err != nil {
		return nil, err
	}
	session := chunks.Session()
	p := params{Options: options, Inputs: in.Files(), Counter: fmt.Sprint("stream.", runs.Add(1), ".")}
	p.Files = nil
	if !p.MapOnly {
		p.Reducers = max(p.Reducers, 1)
	}
	if len(options.Files) > 0 {
		if p.Shipped, err = mr.BroadcastSlice(ctx, session, options.Files); err != nil {
			return nil, err
		}
		defer p.Shipped.Release(session)
	}
	lines, err := job.Apply(chunks, p).Cache(ctx)
	if err != nil {
		return nil, err
	}
	r := &Result{Lines: lines, Counters: map[string]map[string]int64{}}
	r.BadCounters, r.Messages = session.Counter(p.Counter+badCounters), session.Counter(p.Counter+messages)
	for counter, n := range session.Counters(p.Counter + ownCounters) {
		group, name, _ := strings.Cut(counter, ",")
		if r.Counters[group] == nil {
			r.Counters[group] = map[string]int64{}
		}
		r.Counters[group][name] = n
	}
	return r, nil
}

// Release frees the lines.
func (r *Result) Release() { r.Lines.Release() }

// Table returns the lines cut at their first tab, as key and value.
func (r *Result) Table() table.Result {
	return table.Result{Fields: []table.Field{{Name: "key"}, {Name: "value"}}, Batches: tableJob.Apply(r.Lines.Dataset, mr.None{})}
}

var tableJob = mr.Define("stream.table", func(_ mr.None, chunks mr.Flow[table.Chunk]) mr.Flow[table.Batch] {
	return table.Tabulate(mr.FlatMap(chunks, func(c table.Chunk, out *mr.Out[string]) {
		for line := range strings.Lines(string(c.Bytes)) {
			out.Emit(line[:len(line)-1])
		}
	}), func(_ *mr.Task, line string, row *table.Row) {
		key, value, hasValue := strings.Cut(line, "\t")
		row.Text(key)
		if hasValue {
			row.Text(value)
		} else {
			row.Missing(table.Text)
		}
	})
})
