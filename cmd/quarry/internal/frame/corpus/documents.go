// Package corpus has the flags and input of commands that read documents.
package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
	"github.com/quarry/quarry/text/words"
)

// Flags say what a document and a word are.
type Flags struct {
	Text    *string
	PerFile bool
	Words   *words.Options
	// Unnumbered is set by a command that has no use for the documents' numbers.
	Unnumbered bool
	// Input is what Read opened.
	Input text.DocumentSource
}

// NewFlags declares the flags that say what a document and a word are.
func NewFlags(r *frame.Run) *Flags {
	d := &Flags{Text: r.ColumnFlag("text", "read a table, and take each cell of `COLUMN` as a document")}
	r.Flags.BoolVar(&d.PerFile, "per-file", false, "take each file as a document, not each line")
	d.Words = wordFlags(r)
	return d
}

// WordFlags declares the flags that say what a word is, for a command that has words only with --text.
func WordFlags(r *frame.Run) *words.Options {
	r.OnlyWith("text", "keep-case", "stop-words", "stem")
	return wordFlags(r)
}

func wordFlags(r *frame.Run) *words.Options {
	options := new(words.Options)
	r.Flags.BoolVar(&options.KeepCase, "keep-case", false, "do not put words in lower case")
	r.Flags.BoolVar(&options.StopWords, "stop-words", false, "leave out the commonest English words")
	r.Flags.BoolVar(&options.Stem, "stem", false, "cut English words to their stems")
	return options
}

// Read returns the inputs' documents, as the one text column.
func Read(ctx context.Context, r *frame.Run, d *Flags) (table.Data, error) {
	if err := r.Exclusive("text", "per-file"); err != nil {
		return table.Data{}, err
	}
	if *d.Text == "" {
		return readPlainDocuments(ctx, r, d)
	}
	if err := cmp.Or(r.Exclusive("text", "columns"), r.Exclusive("text", "ignore")); err != nil {
		return table.Data{}, err
	}
	in, err := r.OpenTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	column, err := frame.FindColumn(in, "text", *d.Text)
	if err != nil {
		return table.Data{}, err
	}
	d.Input = in
	return in.Read(ctx, table.Request{Text: column, Unnumbered: d.Unnumbered})
}

func readPlainDocuments(ctx context.Context, r *frame.Run, d *Flags) (table.Data, error) {
	mayBeTable := slices.ContainsFunc(r.Inputs, isNamedAsTable)
	advice := "--text COLUMN takes one column"
	if r.Flags.Lookup("pairs") != nil {
		advice += ", and --pairs users and items"
	}
	in, err := r.OpenText(ctx)
	if mayBeTable && err != nil && !errors.Is(err, fs.ErrNotExist) && !strings.Contains(err.Error(), "--text") {
		err = fmt.Errorf("%w; %s", err, advice)
	}
	if err != nil {
		return table.Data{}, err
	}
	if mayBeTable && !d.PerFile {
		r.Warn("each line of the table was read as a document, with all its columns; " + advice)
	}
	d.Input = in
	return in.Documents(ctx, table.DocumentOptions{PerFile: d.PerFile, Unnumbered: d.Unnumbered})
}

func isNamedAsTable(path string) bool {
	_, err := table.FormatOf(path)
	return err == nil
}
