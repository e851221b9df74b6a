package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// previewRows is how many rows a terminal shows unless --top is given.
const previewRows = 20

// writing is the part of a run that concerns its outputs.
type writing struct {
	outputs      []*output
	result       *output
	outputFormat string
	top          int
	pipeClosed   bool
	// cutShort is set if the result may have had more rows than were asked for.
	cutShort bool
	// printsLines, if set, says whether the result is plain lines on standard output and in a .txt file.
	printsLines func() bool
}

func (r *run) defineOutputFlags(f *pflag.FlagSet) {
	r.result = r.outputIn(f, "output", "write the result to `FILE` (.csv, .tsv, .jsonl, .parquet; then .gz or .zst), or to parts in a folder that ends in /")
	r.result.flag, r.result.isTable = "-o", true
	f.Lookup("output").Shorthand = "o"
	f.StringVar(&r.outputFormat, "output-format", "", "the `FORMAT` of a folder or a pipe, such as csv or jsonl.gz")
	intFlag(f, &r.top, "top", 0, "keep the first `N` rows")
	r.summaryFile = r.outputIn(f, "summary", "write the summary as JSON to `FILE`")
	r.reportFile = r.outputIn(f, "report", "draw the result on a page that needs no network, `FILE`.html")
	f.BoolVar(&r.quiet, "quiet", false, "print only warnings and errors on standard error")
}

// terminalWidth returns the width of the terminal that w is, or 0 if it is none.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return helpWidth
}

// previewing reports whether the result goes to a person rather than to a program.
func (r *run) previewing() bool {
	return r.result.path == standardOutput && r.outputFormat == "" && terminalWidth(r.env.stdout) > 0
}

// rowsWanted returns how many rows of the result will be looked at, or -1 for all, so that a command can spare the rest.
func (r *run) rowsWanted() int {
	switch {
	case r.given("top"):
		return r.top
	case r.previewing():
		return previewRows + 1 // One more shows whether there are more.
	}
	return -1
}

// rowsWantedOrListed is rowsWanted, and enough for a report's table too.
func (r *run) rowsWantedOrListed() int {
	rows := r.rowsWanted()
	if rows >= 0 && r.reportFile.wanted() {
		return max(rows, listedRows)
	}
	return rows
}

// emit writes the command's result table.
func (r *run) emit(ctx context.Context, result table.Result) error {
	return r.emitFirst(ctx, func(int) table.Result { return result })
}

// emitFirst is emit for a result whose first rows cost less than all of them, which -1 asks for.
func (r *run) emitFirst(ctx context.Context, first func(rows int) table.Result) error {
	if !r.reportFile.wanted() || r.listing != nil {
		return r.writeResult(ctx, first(r.rowsWanted()))
	}
	rows := r.rowsWantedOrListed()
	if rows < 0 {
		// The tasks write the whole result, and none of it reaches the driver, so the page fetches its own few rows.
		if err := r.writeResult(ctx, first(rows)); err != nil {
			return err
		}
		return r.listFirstRows(ctx, first(listedRows))
	}
	result := first(rows).Head(rows)
	cached, err := result.Batches.Cache(ctx)
	if err != nil {
		return err
	}
	defer cached.Release()
	result.Batches = cached.Dataset
	if err := r.writeResult(ctx, result); err != nil {
		return err
	}
	return r.listFirstRows(ctx, result)
}

func (r *run) writeResult(ctx context.Context, result table.Result) error {
	rows := previewRows
	if r.given("top") {
		rows, result = r.top, result.Head(r.top)
	}
	if !r.previewing() {
		return r.writeTable(ctx, r.result, result)
	}
	if r.cutShort = rows == 0; r.cutShort {
		return nil
	}
	more, err := table.Preview(ctx, r.result, result, rows, terminalWidth(r.env.stdout))
	if r.cutShort = more || r.given("top"); more && err == nil {
		fmt.Fprintf(r.env.stdout, "These are the first %d rows. For the rest: --top N, -o FILE, or a pipe.\n", rows)
	}
	return err
}

// writeTable writes a table to an output of tableFlag.
func (r *run) writeTable(ctx context.Context, o *output, result table.Result) (err error) {
	var written table.Written
	if o.isFolder() {
		written, err = table.WriteFolder(ctx, o.path, result, o.format)
		o.written = err == nil
	} else {
		written, err = table.Write(ctx, o, result, o.format)
	}
	if err != nil {
		return r.unlessPipeClosed(err)
	}
	if o == r.result {
		r.cutShort = r.given("top") && written.Rows == int64(r.top)
	}
	if o.path != standardOutput {
		r.say("Wrote %s to %s.", count(written.Rows, "row"), o.path)
	}
	if written.Guarded > 0 {
		r.guarded += written.Guarded
		r.say("%s that a spreadsheet would run as a formula got a leading apostrophe.", count(written.Guarded, "cell"))
	}
	return nil
}

// writeLines writes a result that is plain lines.
func (r *run) writeLines(ctx context.Context, lines mr.Dataset[byte]) error {
	return r.unlessPipeClosed(lines.Each(ctx, func(block []byte) error {
		_, err := r.result.Write(block)
		return err
	}))
}

// unlessPipeClosed drops the error of a reader that has seen enough, such as head.
func (r *run) unlessPipeClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		r.pipeClosed = true
		return nil
	}
	return err
}
