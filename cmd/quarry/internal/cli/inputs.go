package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/quarry/quarry/table"
)

// reading is the part of a run that concerns its inputs.
type reading struct {
	options          table.Options
	header, noHeader bool
	columns, ignore  string
	// numberRows makes readNumbers number the rows, which can cost a scan.
	numberRows bool
	// columnFlags and inputFlags are the values of the flags that name columns and files.
	columnFlags, inputFlags []*string
	// reports tell how each input was read. The first is that of the command's arguments.
	reports []func() table.Report
	// stoppedEarly is set if the inputs were read only as far as the rows that were wanted.
	stoppedEarly bool
	// table or text is the command's inputs, once open. Standard input cannot be opened twice.
	table *table.Input
	text  *table.TextInput
}

func (r *run) defineReadingFlags(f *pflag.FlagSet) {
	f.StringVar(&r.columns, "columns", "", "use only these `COLUMNS`: names, positions from 1 and ranges, as in a,b,5-9")
	f.StringVar(&r.ignore, "ignore", "", "leave out these `COLUMNS`")
	r.columnFlags = append(r.columnFlags, &r.columns, &r.ignore)
	f.BoolVar(&r.header, "header", false, "the first row names the columns")
	f.BoolVar(&r.noHeader, "no-header", false, "the first row is data")
	f.StringVar(&r.options.Delimiter, "delimiter", "", "the `CHARACTER` between cells, or tab or space")
	f.StringVar(&r.options.Decimal, "decimal", "", "the decimal `MARK`: . or ,")
	intFlag(f, &r.options.SkipLines, "skip-lines", 0, "pass over the first `N` lines of each file")
	f.StringVar(&r.options.Format, "format", "", "the input's `FORMAT`: csv, tsv, jsonl, parquet, libsvm or arff")
	f.StringVar(&r.options.Encoding, "encoding", "", "the text's `ENCODING`, such as windows-1252, if it is not UTF-8 or UTF-16")
	f.BoolVar(&r.options.KeepSpaces, "keep-spaces", false, "keep the spaces around unquoted values")
	f.BoolVar(&r.options.SkipBadRows, "skip-bad-rows", false, "count rows that cannot be read, and go on")
	f.Int64Var(&r.options.SplitBytes, "split-size", 0, "cut the input every `N` bytes")
	f.Lookup("split-size").Hidden = true
}

// columnFlag declares a flag that names columns, which is evidence of a header.
func (r *run) columnFlag(name, usage string) *string {
	value := r.flags.String(name, "", usage)
	r.columnFlags = append(r.columnFlags, value)
	return value
}

// inputFlag declares a flag that names a file to read, which no output may then replace.
func (r *run) inputFlag(name, usage string) *string {
	value := r.flags.String(name, "", usage)
	r.inputFlags = append(r.inputFlags, value)
	return value
}

func (r *run) allInputs() []string { return append(slices.Clone(r.inputs), filled(r.inputFlags)...) }

func filled(flags []*string) (values []string) {
	for _, value := range flags {
		if *value != "" {
			values = append(values, *value)
		}
	}
	return values
}

// readOptions returns the reading flags. Names are columns that the table is expected to have.
func (r *run) readOptions(names ...string) table.Options {
	options := r.options
	options.Stdin, options.Named = r.env.stdin, append(filled(r.columnFlags), names...)
	if r.header {
		options.Header = table.WithHeader
	} else if r.noHeader {
		options.Header = table.NoHeader
	}
	return options
}

// openTable opens the command's inputs as one table.
func (r *run) openTable(ctx context.Context, names ...string) (_ *table.Input, err error) {
	if r.table == nil {
		r.table, err = r.openOther(ctx, r.inputs, r.readOptions(names...))
	}
	return r.table, err
}

// openOther opens a further table, such as a test file. The summary tells how it was read.
func (r *run) openOther(ctx context.Context, paths []string, options table.Options) (*table.Input, error) {
	in, err := table.Open(ctx, r.session, paths, options)
	if err == nil {
		r.reports = append(r.reports, in.Report)
	}
	return in, err
}

// openText opens the command's inputs as plain text.
func (r *run) openText(ctx context.Context) (_ *table.TextInput, err error) {
	if r.text == nil {
		if r.text, err = table.OpenText(ctx, r.session, r.inputs, r.readOptions()); err == nil {
			r.reports = append(r.reports, r.text.Report)
		}
	}
	return r.text, err
}

// settleReports fixes what the summary says of the inputs, before they are read again in another way.
func (r *run) settleReports() {
	for i, report := range r.reports {
		settled := report()
		r.reports[i] = func() table.Report { return settled }
	}
}

// rowsRead returns how many rows of the command's inputs its jobs have used so far.
func (r *run) rowsRead() int64 {
	if len(r.reports) == 0 {
		return 0
	}
	return r.reports[0]().Rows
}

func (r *run) summariseInputs() {
	own, ownWarnings := r.lines, r.warnings
	r.lines, r.warnings = nil, nil
	record(r, "rows", 0)
	record(r, "skipped_rows", 0)
	for i, get := range r.reports {
		report := get()
		if i == 0 {
			record(r, "rows", report.Rows)
			record(r, "skipped_rows", report.Skipped)
		}
		if i == 0 && r.stoppedEarly {
			r.say("Read %s only as far as was needed, so any counts are of that part.", report.Description)
		} else {
			r.say("Read %s from %s.", count(report.Rows, "row"), report.Description)
		}
		for _, note := range report.Notes {
			r.say("%s", sentence(note))
		}
		r.warn(report.Warnings...)
	}
	r.lines = append(r.lines, own...)
	r.warn(ownWarnings...)
}
