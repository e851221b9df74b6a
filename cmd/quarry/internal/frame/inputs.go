package frame

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// Reading is the part of a run that concerns its inputs.
type Reading struct {
	// TableOptions holds the reading flags. A command may change them before it opens its inputs.
	TableOptions     table.Options
	header, noHeader bool
	// Columns and Ignore are the values of --columns and --ignore.
	Columns, Ignore string
	// NumberRows makes ReadNumbers number the rows, which can cost a scan.
	NumberRows bool
	// Missing is the value of --missing, and lateMissing is set once a run has met a missing number after the first rows.
	Missing     MissingPolicy
	lateMissing bool
	// columnFlags and inputFlags are the values of the flags that name columns and files.
	columnFlags, inputFlags []*string
	// reports tell how each input was read. The first is that of the command's arguments.
	reports []func() table.Report
	// StoppedEarly is set if the inputs were read only as far as the rows that were wanted.
	StoppedEarly bool
	// Table or text holds the open inputs. They are kept because standard input cannot be opened twice.
	Table *table.Input
	text  *table.TextInput
}

func (r *Run) defineReadingFlags(f *pflag.FlagSet) {
	f.StringVar(&r.Columns, "columns", "", "use only these `COLUMNS`: names, positions from 1 and ranges, as in a,b,5-9")
	f.StringVar(&r.Ignore, "ignore", "", "leave out these `COLUMNS`")
	r.columnFlags = append(r.columnFlags, &r.Columns, &r.Ignore)
	f.BoolVar(&r.header, "header", false, "the first row names the columns")
	f.BoolVar(&r.noHeader, "no-header", false, "the first row is data")
	f.StringVar(&r.TableOptions.Delimiter, "delimiter", "", "the `CHARACTER` between cells, or tab, space or aligned")
	f.StringVar(&r.TableOptions.Quotes, "quotes", "", "how quoted cells are written, as a `STYLE`: double, backslash or none")
	f.StringVar(&r.TableOptions.LastRow, "last-row", "", "the `KIND` of each file's last row: data, or a total to leave out")
	f.StringVar(&r.TableOptions.Decimal, "decimal", "", "the decimal `MARK`: . or ,")
	ChoiceFlag(f, &r.TableOptions.Dates, "dates", "the `ORDER` of day and month in dates such as 03/04/2024", column.DayFirst, column.MonthFirst)
	ListFlag(f, &r.TableOptions.Markers, "na", "the `CELLS` that mean missing, in place of NA, null and the like, as in -999,n.a.", parseMarkers)
	IntFlag(f, &r.TableOptions.SkipLines, "skip-lines", 0, "pass over the first `N` lines of each file")
	f.StringVar(&r.TableOptions.Format, "format", "", "the input's `FORMAT`: csv, tsv, jsonl, parquet, xlsx, npy, mtx, libsvm or arff")
	f.StringVar(&r.TableOptions.Sheet, "sheet", "", "the `NAME` of a workbook's sheet (default: the only one with data)")
	f.StringVar(&r.TableOptions.Encoding, "encoding", "", "the text's `ENCODING`, such as windows-1252, if it is not UTF-8 or UTF-16")
	f.BoolVar(&r.TableOptions.KeepSpaces, "keep-spaces", false, "keep the spaces around unquoted values")
	f.BoolVar(&r.TableOptions.SkipBadRows, "skip-bad-rows", false, "count rows that cannot be read, and go on")
	f.Int64Var(&r.TableOptions.SplitBytes, "split-size", 0, "cut the input every `N` bytes")
	f.Lookup("split-size").Hidden = true
}

// ColumnFlag declares a flag that names columns. Header detection looks for those names in the first row.
func (r *Run) ColumnFlag(name, usage string) *string {
	value := r.Flags.String(name, "", usage)
	r.columnFlags = append(r.columnFlags, value)
	return value
}

// InputFlag declares a flag that names a file to read, which no output may then replace.
func (r *Run) InputFlag(name, usage string) *string {
	value := r.Flags.String(name, "", usage)
	r.inputFlags = append(r.inputFlags, value)
	return value
}

// InputsFlag is InputFlag for a flag that may be repeated.
func (r *Run) InputsFlag(name, usage string) *[]string {
	values := new([]string)
	r.Flags.Func(name, usage, func(path string) error {
		if path == "" {
			return errors.New("want a path")
		}
		*values = append(*values, path)
		r.inputFlags = append(r.inputFlags, &path)
		return nil
	})
	return values
}

func (r *Run) allInputs() []string { return append(slices.Clone(r.Inputs), nonEmpty(r.inputFlags)...) }

func nonEmpty(flags []*string) (values []string) {
	for _, value := range flags {
		if *value != "" {
			values = append(values, *value)
		}
	}
	return values
}

// ReadOptions returns the reading flags. Names are columns that the table is expected to have.
func (r *Run) ReadOptions(names ...string) table.Options {
	options := r.TableOptions
	options.Stdin = r.env.Stdin
	options.DropMissing, options.NoneOptional = true, r.Missing == Drop
	options.Named = append(nonEmpty(r.columnFlags), names...)
	if r.header {
		options.Header = table.WithHeader
	} else if r.noHeader {
		options.Header = table.NoHeader
	}
	return options
}

// OpenTable opens the command's inputs as one table.
func (r *Run) OpenTable(ctx context.Context, names ...string) (_ *table.Input, err error) {
	if r.Table == nil {
		r.Table, err = r.OpenOther(ctx, r.Inputs, r.ReadOptions(names...))
		if err == nil && r.TableOptions.Sheet != "" && r.Table.Format() != "xlsx" {
			err = Usagef("--sheet is for Excel workbooks, and %s is not one", r.Table.Report().Description)
		}
	}
	return r.Table, err
}

// OpenOther opens a further table, such as a test file. The summary tells how it was read.
func (r *Run) OpenOther(ctx context.Context, paths []string, options table.Options) (*table.Input, error) {
	in, err := table.Open(ctx, r.Session, paths, options)
	if err == nil {
		r.reports = append(r.reports, in.Report)
	}
	return in, err
}

// OpenText opens the command's inputs as plain text.
func (r *Run) OpenText(ctx context.Context) (*table.TextInput, error) {
	if r.text != nil {
		return r.text, nil
	}
	if err := r.refuseTableFlags(); err != nil {
		return nil, err
	}
	in, err := table.OpenText(ctx, r.Session, r.Inputs, r.ReadOptions())
	if err != nil {
		return nil, err
	}
	r.text = in
	r.reports = append(r.reports, in.Report)
	return in, nil
}

// FreezeInputReports keeps the inputs' counts as they are now, so that a further scan does not change the summary.
func (r *Run) FreezeInputReports() {
	for i, report := range r.reports {
		frozen := report()
		r.reports[i] = func() table.Report { return frozen }
	}
}

// RowsRead returns how many rows of the command's inputs its jobs have used so far.
func (r *Run) RowsRead() int64 {
	if len(r.reports) == 0 {
		return 0
	}
	return r.reports[0]().Rows
}

// summariseInputs says how the inputs were read, ahead of the command's own lines and warnings.
func (r *Run) summariseInputs() {
	ownLines, ownWarnings := r.lines, r.warnings
	r.lines, r.warnings = nil, nil
	Record(r, "rows", 0)
	Record(r, "skipped_rows", 0)
	for i, get := range r.reports {
		report := get()
		if i == 0 {
			Record(r, "rows", report.Rows)
			Record(r, "skipped_rows", report.Skipped)
			r.recordMissing(report)
		}
		if i == 0 && r.StoppedEarly {
			r.Say("Read %s only as far as was needed, so any counts are of that part.", report.Description)
		} else {
			r.Say("Read %s from %s.", Count(report.Rows+report.Skipped, "row"), report.Description)
		}
		for _, note := range report.Notes {
			if r.KeepsMissing {
				note = strings.Replace(note, "filled with the training mean", "kept as missing", 1)
			}
			r.Say("%s", sentence(note))
		}
		r.Warn(report.Warnings...)
	}
	r.lines = append(r.lines, ownLines...)
	r.Warn(ownWarnings...)
}

// UseStandardInput makes standard input the input of a run that was given none.
func (r *Run) UseStandardInput() error {
	r.Inputs = []string{"-"}
	for _, o := range r.outputs {
		if err := r.refuseOverlap(o, nil); err != nil {
			return err
		}
	}
	return nil
}

// Stdin returns the run's standard input.
func (r *Run) Stdin() io.Reader { return r.env.Stdin }
