package frame

import (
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
	Path string
	// IsLines is set if the result is to be written as plain lines, not as a table.
	IsLines bool
	// Writer is set once the outputs are open, unless the path is a folder.
	io.Writer

	flag    string // with its dashes
	isTable bool
	format  table.Format
	file    *atomicfile.File
	// A folder is written in place, so a run that fails later needs these to undo it.
	folderWritten, folderExisted bool
}

// Wanted reports whether the flag was given.
func (o *Output) Wanted() bool { return o.Path != "" }

func (o *Output) isFolder() bool {
	return o.isTable && o.Wanted() && (os.IsPathSeparator(o.Path[len(o.Path)-1]) || strings.HasSuffix(o.Path, "/"))
}

// OutputFlag declares a flag for a file that the command writes.
func (r *Run) OutputFlag(name, usage string) *Output { return r.addOutputFlag(r.Flags, name, usage) }

// TableFlag declares a flag for a second table; see WriteTable.
func (r *Run) TableFlag(name, usage string) *Output {
	o := r.OutputFlag(name, usage)
	o.isTable = true
	return o
}

func (r *Run) addOutputFlag(f *pflag.FlagSet, name, usage string) *Output {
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

// chooseFormat sets a table's format: from its extension, or else from --output-format, or else by default.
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
	exists := statErr == nil
	if exists && info.IsDir() && !o.isFolder() {
		o.Path += "/"
	}
	extension := filepath.Ext(o.Path)
	if !o.isFolder() && extension != ".txt" && extension != "" {
		if format, err := table.FormatOf(o.Path); err == nil {
			o.format = format
			return nil
		}
	}
	isPlainText := o.Path == StandardOutput || extension == ".txt"
	isDeviceOrPipe := exists && !info.Mode().IsRegular()
	switch {
	case r.outputFormat != "": // It was set above.
	case o.isFolder():
		o.format = table.Parquet
	case isPlainText && o == r.ResultFile && r.PrintsLines != nil && r.PrintsLines():
		o.IsLines = true
	case isPlainText || isDeviceOrPipe:
		o.format = table.TSV
	default:
		return Usagef("%s %s: end the name in .csv, .tsv, .jsonl or .parquet (or / for a folder), or give --output-format", o.flag, o.Path)
	}
	return nil
}

// refuseOverlap refuses an output that would replace an input or one of the other outputs.
func (r *Run) refuseOverlap(o *Output, others []*Output) error {
	existing, err := os.Stat(o.Path)
	exists := err == nil
	isDeviceOrPipe := exists && !existing.Mode().IsRegular() && !existing.IsDir()
	if o.Path == StandardOutput || isDeviceOrPipe {
		return nil
	}
	path := absolute(o.Path)
	for _, other := range others {
		otherPath := absolute(other.Path)
		if path == otherPath || exists && isSameFile(existing, other.Path) {
			return Usagef("%s and %s both name %s", other.flag, o.flag, o.Path)
		}
		if o.isFolder() && filepath.Dir(otherPath) == path || other.isFolder() && filepath.Dir(path) == otherPath {
			return Usagef("%s and %s overlap: a folder of parts can hold nothing else", other.flag, o.flag)
		}
	}
	if exists && r.isInput(existing) {
		return Usagef("%s %s is also an input", o.flag, o.Path)
	}
	return nil
}

// isInput reports whether the run reads a file: by any name, in a folder, or as standard input.
func (r *Run) isInput(file fs.FileInfo) bool {
	for _, input := range r.allInputs() {
		if stdin, isFile := r.env.Stdin.(*os.File); isFile && input == "-" {
			if info, err := stdin.Stat(); err == nil && os.SameFile(file, info) {
				return true
			}
		}
		listed, _ := engine.LocalFiles{}.List(input) // Reading it will report any error.
		for _, entry := range listed {
			if isSameFile(file, entry.Path) {
				return true
			}
		}
	}
	return false
}

func isSameFile(file fs.FileInfo, path string) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(file, info)
}

func absolute(path string) string {
	full, _ := filepath.Abs(path)
	return cmp.Or(full, path)
}

// checkFolder checks that a folder is empty or absent, and that its parent can be written to.
func (o *Output) checkFolder() error {
	if engine.IsURI(o.Path) {
		return nil // The engine checks it before its tasks write.
	}
	entries, err := os.ReadDir(o.Path)
	o.folderExisted = err == nil
	if len(entries) > 0 {
		return Usagef("%s %s: the folder is not empty", o.flag, o.Path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return patherr.Writing(o.Path, err)
	}
	trial, err := atomicfile.Create(filepath.Join(filepath.Dir(absolute(o.Path)), ".quarry-write-test"))
	trial.Discard()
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

// discardOutputs removes what a failed run has written. After commitOutputs it does nothing.
func (r *Run) discardOutputs() {
	for _, o := range r.outputs {
		if o.file != nil {
			o.file.Discard()
		}
		if o.folderWritten && !engine.IsURI(o.Path) {
			parts, _ := os.ReadDir(o.Path)
			for _, part := range parts {
				_ = os.Remove(filepath.Join(o.Path, part.Name()))
			}
			if !o.folderExisted {
				_ = os.Remove(o.Path)
			}
		}
	}
}

// CheckOwnFile refuses a file that the command writes by itself, if it is also an input or an output.
func (r *Run) CheckOwnFile(flag, path string) error {
	return r.refuseOverlap(&Output{flag: Dashed(flag), Path: path}, r.outputs)
}
