package frame

// An output replaces only a file of its own kind. Otherwise a forgotten name, as in
// "index --model *.txt", would cost the user the first of their inputs.

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/atomicfile"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

// A fileKind is what a file is for, as a message names it.
type fileKind string

const (
	tableFile   fileKind = "a table"
	modelFile   fileKind = "a model"
	indexFile   fileKind = "an index"
	stateFile   fileKind = "a state"
	summaryFile fileKind = "a summary"
	reportFile  fileKind = "a report"
	profileFile fileKind = "a profile"
	foreignFile fileKind = ""
)

// kindWritten returns the kind of file that an output makes.
func (r *Run) kindWritten(o *Output) fileKind {
	switch {
	case o.isTable:
		return tableFile
	case o == r.SummaryFile:
		return summaryFile
	case o == r.ReportFile:
		return reportFile
	case o == r.profiles.cpu || o == r.profiles.heap:
		return profileFile
	}
	return savedKind(r.Command.Name)
}

// savedKind returns the kind of file that a command saves.
func savedKind(command string) fileKind {
	switch command {
	case "index":
		return indexFile
	case tricluster.StateKind:
		return stateFile
	}
	return modelFile
}

// kindOf tells Quarry's own files by their contents. Tables bear no mark, and so count as foreign.
func kindOf(files engine.FileSystem, path string) fileKind {
	if saved, err := model.OpenIn(files, path); err == nil {
		defer saved.Close()
		return savedKind(saved.Kind())
	}
	const profileHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x04\xff" // gzip at its fastest, with no name or time
	switch head := headOf(files, path); {
	case strings.HasPrefix(head, "<!doctype html>") && strings.Contains(head, "<title>quarry "):
		return reportFile
	case strings.HasPrefix(strings.Join(strings.Fields(head), ""), `{"command":`) && hasStages(files, path):
		return summaryFile
	case strings.HasPrefix(head, profileHeader):
		return profileFile
	}
	return foreignFile
}

func headOf(files engine.FileSystem, path string) string {
	file, size, err := engine.OpenPath(files, path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.NewSectionReader(file, 0, min(size, 4<<10))) // What cannot be read is of no known kind.
	return string(head)
}

func hasStages(files engine.FileSystem, path string) bool {
	file, size, err := engine.OpenPath(files, path)
	if err != nil {
		return false
	}
	defer file.Close()
	var summary struct{ Stages json.RawMessage }
	return json.NewDecoder(io.NewSectionReader(file, 0, size)).Decode(&summary) == nil && summary.Stages != nil
}

// replacesData reports whether an output names a file that holds something.
func (o *Output) replacesData() bool {
	info, err := os.Stat(o.Path)
	return o.Path != StandardOutput && err == nil && info.Size() > 0 && !info.IsDir() && !atomicfile.IsStream(o.Path)
}

// refuseOtherKind refuses an output whose file exists and is not of the kind that would be written.
func (r *Run) refuseOtherKind(o *Output) error {
	if !o.replacesData() {
		return nil
	}
	return r.refuseKind(o, kindOf(engine.LocalFiles{}, o.Path))
}

func (r *Run) refuseKind(o *Output, found fileKind) error {
	want := r.kindWritten(o)
	switch {
	case found == want, want == tableFile && (found == foreignFile || found == profileFile): // Any gzip file may be a table.
		return nil
	case found == foreignFile:
		return Usagef("%s %s: the file exists and is not %s that Quarry wrote; name another file, or remove it first", o.flag, o.Path, want)
	}
	return Usagef("%s %s: the file is %s, and %s would replace it; name another file, or remove it first", o.flag, o.Path, found, want)
}

// refuseForgottenNames refuses a table's output that is the first match of a pattern, as in "-o *.csv".
// Such a file comes just before the other matches, and holds data like theirs rather than a result.
func (r *Run) refuseForgottenNames(ctx context.Context) error {
	for _, o := range r.outputs {
		if next := r.nextMatch(o); next != "" && o.isTable && o.replacesData() && !r.mayBeResult(ctx, o, next) {
			return Usagef("%s %s: the file looks like one of the inputs, as if the output's name was left out before a pattern; to replace it, put %[1]s after the inputs", o.flag, o.Path)
		}
	}
	return nil
}

// nextMatch returns the input that follows an output on the command line, if one pattern could have given both.
func (r *Run) nextMatch(o *Output) string {
	args := r.env.args
	at := slices.Index(args, o.Path)
	if at < 0 || at+1 == len(args) {
		return ""
	}
	next := args[at+1]
	isArgument := slices.Contains(r.Inputs, next) || slices.Contains(r.Arguments, next)
	if !isArgument || filepath.Ext(next) != filepath.Ext(o.Path) || engine.IsURI(next) || atomicfile.IsStream(next) {
		return ""
	}
	return next
}

// mayBeResult reports whether an output's file starts as a result does, and has other columns than an input.
func (r *Run) mayBeResult(ctx context.Context, o *Output, input string) bool {
	first, _, _ := strings.Cut(headOf(engine.LocalFiles{}, o.Path), "\n")
	if o.IsLines {
		// Printed lines start with a file's name, unless a flag says otherwise; then only the order of the names can tell.
		name, _, _ := strings.Cut(first, ":")
		return slices.Contains(r.Inputs, name) || o.Path > input
	}
	if o.format == table.TSV && !strings.Contains(first, "\t") {
		return false
	}
	columns := r.columnsOf(ctx, o.Path)
	return columns == nil || !slices.Equal(columns, r.columnsOf(ctx, input))
}

// columnsOf returns the names of a file's columns, or nil if it is no table.
func (r *Run) columnsOf(ctx context.Context, path string) (names []string) {
	in, err := table.Open(ctx, r.Session, []string{path}, table.Options{})
	if err != nil {
		return nil
	}
	for _, column := range in.Columns() {
		names = append(names, column.Name)
	}
	return names
}
