package frame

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

// An Output is a path that a flag names. It is checked before the work, and a
// file appears only when the whole run has succeeded.
type Output struct {
	flag, Path string
	isTable    bool
	format     table.Format
	// IsLines is set when a command that can print plain lines is to do so.
	IsLines bool
	// Writer is set once the outputs are open, unless the path is a folder.
	io.Writer
	file    *atomicfile.File
	written bool // for a folder, which is in place as soon as it is whole
	existed bool
}

func (o *Output) Wanted() bool { return o.Path != "" }

func (o *Output) isFolder() bool {
	return o.isTable && o.Wanted() && (os.IsPathSeparator(o.Path[len(o.Path)-1]) || strings.HasSuffix(o.Path, "/"))
}

// OutputFlag declares a flag for a file that the command writes.
func (r *Run) OutputFlag(name, usage string) *Output { return r.outputIn(r.Flags, name, usage) }

// TableFlag declares a flag for a second table; see WriteTable.
func (r *Run) TableFlag(name, usage string) *Output {
	o := r.OutputFlag(name, usage)
	o.isTable = true
	return o
}

func (r *Run) outputIn(f *pflag.FlagSet, name, usage string) *Output {
	o := &Output{flag: Dashed(name)}
	f.StringVar(&o.Path, name, "", usage)
	r.outputs = append(r.outputs, o)
	return o
}

func (r *Run) openOutputs() error {
	if !r.ResultFile.Wanted() {
		r.ResultFile.Path = StandardOutput
	}
	r.outputs = slices.DeleteFunc(r.outputs, func(o *Output) bool { return !o.Wanted() })
	for i, o := range r.outputs {
		if err := r.chooseFormat(o); err != nil {
			return err
		}
		if err := r.refuseOverlap(o, r.outputs[:i]); err != nil {
			return err
		}
		var err error
		switch {
		case o.Path == StandardOutput:
			o.Writer = r.openStandardOutput(o)
		case o.isFolder():
			err = o.checkFolder()
		case engine.IsURI(o.Path):
			err = Usagef("%s %s: only a folder of parts, ending in /, can be written to a URI", o.flag, o.Path)
		default:
			o.file, err = atomicfile.Create(o.Path)
			o.Writer = o.file
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const StandardOutput = "-"

// A standardWriter ends the progress line first, since even a pipe may lead to the same terminal.
type standardWriter struct{ *Run }

func (w standardWriter) Write(p []byte) (int, error) {
	w.progress.Stop()
	return w.env.Stdout.Write(p)
}

func (r *Run) openStandardOutput(o *Output) io.Writer {
	widenPipe(r.env.Stdout)
	if terminalWidth(r.env.Stdout) > 0 && (o != r.ResultFile || !r.Previewing()) { // A preview has its own escapes.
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

func (r *Run) chooseFormat(o *Output) (err error) {
	if o.Path == "/dev/stdout" {
		o.Path = StandardOutput
	}
	if !o.isTable {
		return nil
	}
	if r.outputFormat != "" {
		if o.format, err = table.FormatOf(r.outputFormat); err != nil {
			return Usagef("--output-format %w", err)
		}
	}
	info, statErr := os.Stat(o.Path)
	if statErr == nil && info.IsDir() && !o.isFolder() {
		o.Path += "/"
	}
	mayBeLines := o == r.ResultFile && r.PrintsLines != nil && r.PrintsLines()
	if !o.isFolder() && filepath.Ext(o.Path) != ".txt" && filepath.Ext(o.Path) != "" {
		if format, err := table.FormatOf(o.Path); err == nil {
			o.format = format
			return nil
		}
	}
	switch {
	case r.outputFormat != "":
	case o.isFolder():
		o.format = table.Parquet
	case mayBeLines && (o.Path == StandardOutput || filepath.Ext(o.Path) == ".txt"):
		o.IsLines = true
	case o.Path == StandardOutput || filepath.Ext(o.Path) == ".txt" || statErr == nil && !info.Mode().IsRegular():
		o.format = table.TSV
	default:
		return Usagef("%s %s: end the name in .csv, .tsv, .jsonl or .parquet (or / for a folder), or give --output-format", o.flag, o.Path)
	}
	return nil
}

// refuseOverlap refuses an output that would replace an input or another output.
func (r *Run) refuseOverlap(o *Output, earlier []*Output) error {
	existing, err := os.Stat(o.Path)
	if o.Path == StandardOutput || err == nil && !existing.Mode().IsRegular() && !existing.IsDir() {
		return nil
	}
	isSame := func(info fs.FileInfo, statErr error) bool {
		return err == nil && statErr == nil && os.SameFile(existing, info)
	}
	for _, other := range earlier {
		a, b := absolute(o.Path), absolute(other.Path)
		if a == b || isSame(os.Stat(other.Path)) {
			return Usagef("%s and %s both name %s", other.flag, o.flag, o.Path)
		}
		if o.isFolder() && filepath.Dir(b) == a || other.isFolder() && filepath.Dir(a) == b {
			return Usagef("%s and %s overlap: a folder of parts can hold nothing else", other.flag, o.flag)
		}
	}
	if err != nil {
		return nil
	}
	isOutput := func(file engine.FileInfo) bool { return isSame(os.Stat(file.Path)) }
	for _, input := range r.allInputs() {
		stdin, isFile := r.env.Stdin.(*os.File)
		files, _ := engine.LocalFiles{}.List(input) // Reading it will report any error.
		if input == "-" && isFile && isSame(stdin.Stat()) || slices.ContainsFunc(files, isOutput) {
			return Usagef("%s %s is also an input", o.flag, o.Path)
		}
	}
	return nil
}

func absolute(path string) string {
	full, _ := filepath.Abs(path)
	return cmp.Or(full, path)
}

func (o *Output) checkFolder() error {
	if engine.IsURI(o.Path) {
		return nil // The engine checks it before its tasks write.
	}
	entries, err := os.ReadDir(o.Path)
	if o.existed = err == nil; len(entries) > 0 {
		return Usagef("%s %s: the folder is not empty", o.flag, o.Path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return patherr.Writing(o.Path, err)
	}
	probe, err := atomicfile.Create(filepath.Join(filepath.Dir(absolute(o.Path)), ".quarry-probe"))
	probe.Discard()
	return patherr.Writing(o.Path, errors.Unwrap(err))
}

func (r *Run) commitOutputs() error {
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

func (r *Run) discardOutputs() {
	for _, o := range r.outputs {
		if o.file != nil {
			o.file.Discard()
		}
		if o.written && !engine.IsURI(o.Path) {
			parts, _ := os.ReadDir(o.Path)
			for _, part := range parts {
				_ = os.Remove(filepath.Join(o.Path, part.Name()))
			}
			if !o.existed {
				_ = os.Remove(o.Path)
			}
		}
	}
}

// CheckOwnFile refuses a file that the command writes by itself, if it is also an input or an output.
func (r *Run) CheckOwnFile(flag, path string) error {
	return r.refuseOverlap(&Output{flag: Dashed(flag), Path: path}, r.outputs)
}
