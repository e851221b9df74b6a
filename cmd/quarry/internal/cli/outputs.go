package cli

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/quarry/quarry/internal/atomicfile"
	"github.com/quarry/quarry/internal/patherr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/table"
)

// An output is a path that a flag names. It is checked before the work, and a
// file appears only when the whole run has succeeded.
type output struct {
	flag, path string
	isTable    bool
	format     table.Format
	// isLines is set when a command that can print plain lines is to do so.
	isLines bool
	// Writer is set once the outputs are open, unless the path is a folder.
	io.Writer
	file    *atomicfile.File
	written bool // for a folder, which is in place as soon as it is whole
	existed bool
}

func (o *output) wanted() bool { return o.path != "" }

func (o *output) isFolder() bool {
	return o.isTable && o.wanted() && (os.IsPathSeparator(o.path[len(o.path)-1]) || strings.HasSuffix(o.path, "/"))
}

// outputFlag declares a flag for a file that the command writes.
func (r *run) outputFlag(name, usage string) *output { return r.outputIn(r.flags, name, usage) }

// tableFlag declares a flag for a second table; see writeTable.
func (r *run) tableFlag(name, usage string) *output {
	o := r.outputFlag(name, usage)
	o.isTable = true
	return o
}

func (r *run) outputIn(f *pflag.FlagSet, name, usage string) *output {
	o := &output{flag: dashed(name)}
	f.StringVar(&o.path, name, "", usage)
	r.outputs = append(r.outputs, o)
	return o
}

func (r *run) openOutputs() error {
	if !r.result.wanted() {
		r.result.path = standardOutput
	}
	r.outputs = slices.DeleteFunc(r.outputs, func(o *output) bool { return !o.wanted() })
	for i, o := range r.outputs {
		if err := r.chooseFormat(o); err != nil {
			return err
		}
		if err := r.refuseOverlap(o, r.outputs[:i]); err != nil {
			return err
		}
		var err error
		switch {
		case o.path == standardOutput:
			o.Writer = r.openStandardOutput(o)
		case o.isFolder():
			err = o.checkFolder()
		case engine.IsURI(o.path):
			err = usagef("%s %s: only a folder of parts, ending in /, can be written to a URI", o.flag, o.path)
		default:
			o.file, err = atomicfile.Create(o.path)
			o.Writer = o.file
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const standardOutput = "-"

// A standardWriter ends the progress line first, since even a pipe may lead to the same terminal.
type standardWriter struct{ *run }

func (w standardWriter) Write(p []byte) (int, error) {
	w.progress.Stop()
	return w.env.stdout.Write(p)
}

func (r *run) openStandardOutput(o *output) io.Writer {
	widenPipe(r.env.stdout)
	if terminalWidth(r.env.stdout) > 0 && (o != r.result || !r.previewing()) { // A preview has its own escapes.
		return escapingWriter{standardWriter{r}}
	}
	return standardWriter{r}
}

// An escapingWriter shows a file's bytes on a terminal, where only tabs and newlines may act.
type escapingWriter struct{ terminal io.Writer }

func (w escapingWriter) Write(p []byte) (int, error) {
	var shown []byte
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\t\n")
		if end < 0 {
			shown = append(shown, table.Printable(string(rest))...)
			break
		}
		shown = append(append(shown, table.Printable(string(rest[:end]))...), rest[end])
		rest = rest[end+1:]
	}
	if _, err := w.terminal.Write(shown); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (r *run) chooseFormat(o *output) (err error) {
	if o.path == "/dev/stdout" {
		o.path = standardOutput
	}
	if !o.isTable {
		return nil
	}
	if r.outputFormat != "" {
		if o.format, err = table.FormatOf(r.outputFormat); err != nil {
			return usagef("--output-format %w", err)
		}
	}
	info, statErr := os.Stat(o.path)
	if statErr == nil && info.IsDir() && !o.isFolder() {
		o.path += "/"
	}
	mayBeLines := o == r.result && r.printsLines != nil && r.printsLines()
	if !o.isFolder() && filepath.Ext(o.path) != ".txt" && filepath.Ext(o.path) != "" {
		if format, err := table.FormatOf(o.path); err == nil {
			o.format = format
			return nil
		}
	}
	switch {
	case r.outputFormat != "":
	case o.isFolder():
		o.format = table.Parquet
	case mayBeLines && (o.path == standardOutput || filepath.Ext(o.path) == ".txt"):
		o.isLines = true
	case o.path == standardOutput || filepath.Ext(o.path) == ".txt" || statErr == nil && !info.Mode().IsRegular():
		o.format = table.TSV
	default:
		return usagef("%s %s: end the name in .csv, .tsv, .jsonl or .parquet (or / for a folder), or give --output-format", o.flag, o.path)
	}
	return nil
}

// refuseOverlap refuses an output that would replace an input or another output.
func (r *run) refuseOverlap(o *output, earlier []*output) error {
	existing, err := os.Stat(o.path)
	if o.path == standardOutput || err == nil && !existing.Mode().IsRegular() && !existing.IsDir() {
		return nil
	}
	isSame := func(info fs.FileInfo, statErr error) bool {
		return err == nil && statErr == nil && os.SameFile(existing, info)
	}
	for _, other := range earlier {
		a, b := absolute(o.path), absolute(other.path)
		if a == b || isSame(os.Stat(other.path)) {
			return usagef("%s and %s both name %s", other.flag, o.flag, o.path)
		}
		if o.isFolder() && filepath.Dir(b) == a || other.isFolder() && filepath.Dir(a) == b {
			return usagef("%s and %s overlap: a folder of parts can hold nothing else", other.flag, o.flag)
		}
	}
	if err != nil {
		return nil
	}
	isOutput := func(file engine.FileInfo) bool { return isSame(os.Stat(file.Path)) }
	for _, input := range r.allInputs() {
		stdin, isFile := r.env.stdin.(*os.File)
		files, _ := engine.LocalFiles{}.List(input) // Reading it will report any error.
		if input == "-" && isFile && isSame(stdin.Stat()) || slices.ContainsFunc(files, isOutput) {
			return usagef("%s %s is also an input", o.flag, o.path)
		}
	}
	return nil
}

func absolute(path string) string {
	full, _ := filepath.Abs(path)
	return cmp.Or(full, path)
}

func (o *output) checkFolder() error {
	if engine.IsURI(o.path) {
		return nil // The engine checks it before its tasks write.
	}
	entries, err := os.ReadDir(o.path)
	if o.existed = err == nil; len(entries) > 0 {
		return usagef("%s %s: the folder is not empty", o.flag, o.path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return patherr.Writing(o.path, err)
	}
	probe, err := atomicfile.Create(filepath.Join(filepath.Dir(absolute(o.path)), ".quarry-probe"))
	probe.Discard()
	return patherr.Writing(o.path, errors.Unwrap(err))
}

func (r *run) commitOutputs() error {
	for _, o := range r.outputs {
		if o.file != nil {
			if err := o.file.Commit(); err != nil {
				return err
			}
		}
	}
	r.outputs = nil
	return nil
}

func (r *run) discardOutputs() {
	for _, o := range r.outputs {
		if o.file != nil {
			o.file.Discard()
		}
		if o.written && !engine.IsURI(o.path) {
			parts, _ := os.ReadDir(o.path)
			for _, part := range parts {
				_ = os.Remove(filepath.Join(o.path, part.Name()))
			}
			if !o.existed {
				_ = os.Remove(o.path)
			}
		}
	}
}
