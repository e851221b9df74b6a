package frame

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// The headings under which the help lists flags.
const (
	ownFlags     = "Flags"
	outputFlags  = "Output flags"
	readingFlags = "Reading flags (all detected unless given)"
	engineFlags  = "Engine flags (none changes a result)"
)

func sectionOf(f *pflag.Flag) string {
	if section := f.Annotations["section"]; section != nil {
		return section[0]
	}
	return ownFlags
}

// section lists the flags that define adds under a heading. A command's own flag of the same name wins.
func (r *Run) section(heading string, define func(*pflag.FlagSet)) {
	added := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	added.SortFlags = false
	define(added)
	added.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{"section": {heading}} })
	r.Flags.AddFlagSet(added)
}

func (r *Run) defineCommonFlags() {
	r.section(outputFlags, r.defineOutputFlags)
	if !r.Command.NoInputs {
		r.section(readingFlags, r.defineReadingFlags)
	}
	r.section(engineFlags, func(f *pflag.FlagSet) {
		shared := flag.NewFlagSet("", flag.ContinueOnError)
		r.engine.Register(shared)
		f.AddGoFlagSet(shared)
		r.profiles.define(r, f)
	})
	if r.Flags.Lookup("seed") == nil {
		// Scripts can then pass one seed to every command.
		r.SeedFlag(new(uint64))
		r.Flags.Lookup("seed").Hidden = true
	}
}

// A parsedValue is a flag that is checked as it is parsed, so that a bad one is wrong usage.
type parsedValue[T any] struct {
	value *T
	shown string
	parse func(string) (T, error)
}

func (p *parsedValue[T]) String() string { return p.shown }

func (p *parsedValue[T]) Type() string { return "value" }

func (p *parsedValue[T]) Set(text string) (err error) {
	p.shown = text
	*p.value, err = p.parse(text)
	return err
}

// ParsedFlag declares a flag with a parser. A name of one letter is also its shorthand,
// and a default that is not zero is shown in the help.
func ParsedFlag[T comparable](f *pflag.FlagSet, value *T, name, usage string, parse func(string) (T, error)) {
	parsed := &parsedValue[T]{value: value, parse: parse}
	if *value != *new(T) {
		parsed.shown = fmt.Sprint(*value)
	}
	f.VarP(parsed, name, shorthandOf(name), usage)
}

func shorthandOf(name string) string {
	if len(name) == 1 {
		return name
	}
	return ""
}

// ListFlag declares a flag that is parsed into a list, and has no default.
func ListFlag[T any](f *pflag.FlagSet, value *[]T, name, usage string, parse func(string) ([]T, error)) {
	f.Var(&parsedValue[[]T]{value: value, parse: parse}, name, usage)
}

// IntFlag declares a whole number with a minimum. Its default is what value holds.
func IntFlag(f *pflag.FlagSet, value *int, name string, minimum int, usage string) {
	ParsedFlag(f, value, name, usage, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < minimum {
			return 0, fmt.Errorf("want a whole number of at least %d", minimum)
		}
		return n, nil
	})
}

// An Interval is the values that a number may take.
type Interval struct {
	// Description completes the error message "want a number …".
	Description string
	Contains    func(float64) bool
}

func (within Interval) parse(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(x, 0) || !within.Contains(x) {
		return 0, fmt.Errorf("want a number %s", within.Description)
	}
	return x, nil
}

// The common intervals.
var (
	Positive    = Interval{"above 0", func(x float64) bool { return x > 0 }}
	NonNegative = Interval{"of at least 0", func(x float64) bool { return x >= 0 }}
	Share       = Interval{"above 0 and at most 1", func(x float64) bool { return 0 < x && x <= 1 }}
)

// FloatFlag declares a finite number in an interval, whose default is what value holds.
func FloatFlag(f *pflag.FlagSet, value *float64, name string, within Interval, usage string) {
	ParsedFlag(f, value, name, usage, within.parse)
}

// OptionalFlag declares an amount that 0 turns off. The library takes 0 for the default, so that is passed on as -1.
func OptionalFlag(f *pflag.FlagSet, value *float64, name, usage string) {
	ParsedFlag(f, value, name, usage, func(text string) (float64, error) {
		x, err := NonNegative.parse(text)
		return cmp.Or(x, -1), err
	})
}

// ChoiceFlag declares a flag that takes one of a few words, whose default is what value holds.
func ChoiceFlag[T ~string](f *pflag.FlagSet, value *T, name, usage string, choices ...T) {
	var listed []string
	for _, choice := range choices {
		listed = append(listed, string(choice))
	}
	ParsedFlag(f, value, name, usage+": "+strings.Join(listed, ", "), func(text string) (T, error) {
		text = strings.ToLower(text)
		if !slices.Contains(listed, text) {
			return "", fmt.Errorf("want one of %s", strings.Join(listed, ", "))
		}
		return T(text), nil
	})
}

// SeedFlag declares --seed, whose default is 1.
func (r *Run) SeedFlag(seed *uint64) {
	*seed = 1
	ParsedFlag(r.Flags, seed, "seed", "the `N` from which all random choices follow", func(text string) (uint64, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return 0, errors.New("want a whole number from 0 to 2^64 - 1")
		}
		return n, nil
	})
}

// Given reports whether a flag was on the command line.
func (r *Run) Given(name string) bool { return r.Flags.Changed(name) }

// Require returns a usage error unless all the flags were given.
func (r *Run) Require(names ...string) error {
	for _, name := range names {
		if !r.Given(name) {
			_, usage := pflag.UnquoteUsage(r.Flags.Lookup(name))
			return Usagef("%s is needed: %s", Dashed(name), usage)
		}
	}
	return nil
}

// Exclusive returns a usage error if more than one of the flags was given.
func (r *Run) Exclusive(names ...string) error {
	given := slices.DeleteFunc(names, func(name string) bool { return !r.Given(name) })
	if len(given) > 1 {
		return Usagef("%s and %s cannot be used together", Dashed(given[0]), Dashed(given[1]))
	}
	return nil
}

type dependentFlag struct{ name, needs string }

// OnlyWith declares flags that do nothing without another, and so are wrong usage without it.
func (r *Run) OnlyWith(needed string, names ...string) {
	for _, name := range names {
		r.dependents = append(r.dependents, dependentFlag{name, needed})
	}
}

// refuseIdleFlags refuses a flag that would do nothing: one that lacks the flag it depends on,
// or has an empty value, as an unset shell variable gives.
func (r *Run) refuseIdleFlags() (err error) {
	for _, f := range r.dependents {
		if r.Given(f.name) && !r.Given(f.needs) {
			return Usagef("%s does nothing without %s", Dashed(f.name), Dashed(f.needs))
		}
	}
	r.Flags.Visit(func(f *pflag.Flag) {
		// To --na, the empty cell is a value like any other.
		if f.Value.Type() == "string" && f.Value.String() == "" && f.Name != "na" {
			err = Usagef("%s has an empty value; give one, or leave out the flag", Dashed(f.Name))
		}
	})
	return err
}

// refuseTableFlags refuses the reading flags that mean nothing to plain text.
func (r *Run) refuseTableFlags() (err error) {
	r.Flags.Visit(func(f *pflag.Flag) {
		if sectionOf(f) == readingFlags && !slices.Contains([]string{"skip-lines", "encoding", "split-size"}, f.Name) {
			err = Usagef("%s is for tables, and the input is read as plain text, which has no columns", Dashed(f.Name))
		}
	})
	if err != nil && r.Flags.Lookup("per-file") != nil {
		return fmt.Errorf("%w; --text COLUMN reads a table", err)
	}
	return err
}

// Dashed returns a flag's name as it is typed, such as -k or --seed.
func Dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// LoopFlags declares --iterations and --tolerance, with the defaults that the values hold.
// Measure says what the tolerance bounds.
func (r *Run) LoopFlags(iterations *int, tolerance *float64, measure string) {
	IntFlag(r.Flags, iterations, "iterations", 1, "make at most `N` passes")
	OptionalFlag(r.Flags, tolerance, "tolerance", "stop when "+measure+" is under `T`; 0 runs every pass unless nothing changes")
}

// ScaleFlag declares --scale.
func (r *Run) ScaleFlag(scale *bool) {
	r.Flags.BoolVar(scale, "scale", false, "centre each column and divide it by its deviation")
}
