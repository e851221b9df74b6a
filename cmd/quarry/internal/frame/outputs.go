package frame

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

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
	upload  engine.Upload
	// written lists what the run has put in a folder, and last the folder if it made that, for a later failure to remove.
	written []string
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
		if err := cmp.Or(r.refuseOverlap(o, r.outputs[:i]), r.refuseOtherKind(o)); err != nil {
			return err
		}
		var err error
		switch {
		case o.Path == StandardOutput:
			o.Writer = r.openStandardOutput(o)
		case o.isFolder():
			err = o.checkFolder()
		case engine.IsURI(o.Path): // See openRemoteOutputs.
		default:
			err = r.openFile(o)
		}
		if err != nil {
			return err
		}
	}
	return r.refuseUnusedFormat()
}

func (r *Run) openFile(o *Output) (err error) {
	if o.file, err = atomicfile.Create(o.Path); err != nil {
		return err
	}
	o.Writer = o.file
	if stream := o.file.Stream(); stream != nil && terminalWidth(stream) > 0 {
		o.Writer = escapingWriter{streamWriter{r, o.file}}
	}
	return nil
}

// refuseUnusedFormat refuses an --output-format that the name of every table overrules.
func (r *Run) refuseUnusedFormat() error {
	wanted, _ := table.FormatOf(r.outputFormat) // chooseFormat has checked it.
	follows := func(o *Output) bool { return strings.HasPrefix(string(o.format), string(wanted)) }
	if r.outputFormat == "" || slices.ContainsFunc(r.outputs, follows) {
		return nil
	}
	return Usagef("--output-format %s does not agree with the name in -o %s; change one, or leave out --output-format", r.outputFormat, r.ResultFile.Path)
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
	if info, err := os.Stat(o.Path); err == nil && info.IsDir() && !o.isFolder() {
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
	switch {
	case r.outputFormat != "": // It was set above.
	case o.isFolder():
		o.format = table.Parquet
	case isPlainText && o == r.ResultFile && r.PrintsLines != nil && r.PrintsLines():
		o.IsLines = true
	case isPlainText || atomicfile.IsStream(o.Path):
		o.format = table.TSV
	default:
		return Usagef("%s %s: end the name in .csv, .tsv, .jsonl or .parquet (or / for a folder), or give --output-format", o.flag, o.Path)
	}
	return nil
}

// refuseOverlap refuses an output that would replace an input or one of the other outputs.
func (r *Run) refuseOverlap(o *Output, others []*Output) error {
	if o.Path == StandardOutput || atomicfile.IsStream(o.Path) {
		return nil
	}
	existing, err := os.Stat(o.Path)
	exists := err == nil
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
			// What was changed before the file is another file, which spares a second look at each of thousands.
			if older := entry.Size >= 0 && entry.Modified < file.ModTime().UnixNano(); !older && isSameFile(file, entry.Path) {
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

// checkFolder checks that a folder is empty or absent, and can be written to.
func (o *Output) checkFolder() error {
	if engine.IsURI(o.Path) {
		return nil // The engine checks it before its tasks write.
	}
	trial, err := atomicfile.CreateFolder(o.Path)
	if errors.Is(err, atomicfile.ErrNotEmpty) {
		return Usagef("%s %s: %w", o.flag, o.Path, err)
	}
	if err == nil {
		trial.Discard()
	}
	return patherr.Writing(o.Path, err)
}

// writeFolder writes a table as parts, and notes which files those are.
func (o *Output) writeFolder(ctx context.Context, result table.Result) (table.Written, error) {
	_, absent := os.Stat(o.Path)
	written, err := table.WriteFolder(ctx, o.Path, result, o.format)
	if err != nil || engine.IsURI(o.Path) {
		return written, err
	}
	own := regexp.MustCompile(`^(_SUCCESS|part-\d{5,}\.` + regexp.QuoteMeta(string(o.format)) + `)$`)
	entries, _ := os.ReadDir(o.Path)
	for _, entry := range entries {
		if own.MatchString(entry.Name()) {
			o.written = append(o.written, filepath.Join(o.Path, entry.Name()))
		}
	}
	if absent != nil {
		o.written = append(o.written, o.Path)
	}
	return written, nil
}

func (r *Run) commitOutputs() error {
	for _, o := range r.outputs {
		// A file may have taken the name during the work.
		if err := r.refuseOtherKind(o); err != nil {
			return err
		}
		if o.file != nil && r.kindWritten(o) == modelFile {
			if err := o.file.Sync(); err != nil {
				return err
			}
		}
	}
	if err := r.commitUploads(); err != nil {
		return err
	}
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
		for _, path := range o.written {
			_ = os.Remove(path) // A folder stays if something else has been put in it.
		}
	}
}

// CheckOwnFile refuses a file that the command writes by itself, if it is also an input or an output.
func (r *Run) CheckOwnFile(flag, path string) error {
	return r.refuseOverlap(&Output{flag: Dashed(flag), Path: path}, r.outputs)
}

// ownChange is what a run has changed beside its outputs, which a later failure cannot undo.
type ownChange struct {
	sync.Mutex
	done string
}

// ChangeOwnFile calls save, unless the run has been interrupted. If the run fails afterwards,
// its message ends with done, which says what has been changed all the same.
func (r *Run) ChangeOwnFile(ctx context.Context, done string, save func() error) error {
	r.change.Lock()
	defer r.change.Unlock()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := save(); err != nil {
		return err
	}
	r.change.done = done
	return nil
}

// withChanges adds to a run's error what it leaves behind. It waits for a save that is under way.
func (r *Run) withChanges(err error) error {
	r.change.Lock()
	defer r.change.Unlock()
	switch {
	case err != nil && r.change.done != "":
		return fmt.Errorf("%w; %s all the same", err, r.change.done)
	case errors.Is(err, errInterrupted):
		return fmt.Errorf("%w; no output was written", err)
	}
	return err
}
