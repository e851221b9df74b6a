package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// documentFlags say what a document and a word are.
type documentFlags struct {
	text    *string
	perFile bool
	words   *words.Options
	// unnumbered is set by a command that has no use for the documents' numbers.
	unnumbered bool
	// input is what readDocuments opened.
	input interface {
		Files() []string
		FirstRows() []int64
	}
}

func (r *run) documentFlags() *documentFlags {
	d := &documentFlags{text: r.columnFlag("text", "read a table, and take each cell of `COLUMN` as a document")}
	r.flags.BoolVar(&d.perFile, "per-file", false, "take each file as a document, not each line")
	d.words = r.wordFlags()
	return d
}

func (r *run) wordFlags() *words.Options {
	options := new(words.Options)
	r.flags.BoolVar(&options.KeepCase, "keep-case", false, "do not put words in lower case")
	r.flags.BoolVar(&options.StopWords, "stop-words", false, "leave out the commonest English words")
	r.flags.BoolVar(&options.Stem, "stem", false, "cut English words to their stems")
	return options
}

// readDocuments returns the inputs' documents, as the one text column.
func (r *run) readDocuments(ctx context.Context, d *documentFlags) (table.Data, error) {
	if err := r.exclusive("text", "per-file"); err != nil {
		return table.Data{}, err
	}
	if *d.text == "" {
		return r.readPlainDocuments(ctx, d)
	}
	in, err := r.openTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	column, err := findColumn(in, "text", *d.text)
	if err != nil {
		return table.Data{}, err
	}
	d.input = in
	return in.Read(ctx, table.Request{Text: column, Unnumbered: d.unnumbered})
}

func (r *run) readPlainDocuments(ctx context.Context, d *documentFlags) (table.Data, error) {
	if r.columns != "" || r.ignore != "" {
		return table.Data{}, usagef("plain text has no columns; --text COLUMN reads a table")
	}
	mayBeTable, advice := slices.ContainsFunc(r.inputs, isNamedAsTable), "--text COLUMN takes one column"
	if r.flags.Lookup("pairs") != nil {
		advice += ", and --pairs users and items"
	}
	in, err := r.openText(ctx)
	if mayBeTable && err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; %s", err, advice)
	}
	if err != nil {
		return table.Data{}, err
	}
	if mayBeTable && !d.perFile {
		r.warn("each line of the table was read as a document, with all its columns; " + advice)
	}
	d.input = in
	return in.Documents(ctx, table.DocumentOptions{PerFile: d.perFile, Unnumbered: d.unnumbered})
}

func isNamedAsTable(path string) bool {
	_, err := table.FormatOf(path)
	return err == nil
}
