package cli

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
func (r *run) section(heading string, define func(*pflag.FlagSet)) {
	added := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	added.SortFlags = false
	define(added)
	added.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{"section": {heading}} })
	r.flags.AddFlagSet(added)
}

func (r *run) defineCommonFlags() {
	r.section(outputFlags, r.defineOutputFlags)
	if !r.command.noInputs {
		r.section(readingFlags, r.defineReadingFlags)
	}
	r.section(engineFlags, func(f *pflag.FlagSet) {
		shared := flag.NewFlagSet("", flag.ContinueOnError)
		r.engine.Register(shared)
		f.AddGoFlagSet(shared)
		r.profiles.define(r, f)
	})
	if r.flags.Lookup("seed") == nil {
		// Scripts can then pass one seed to every command.
		r.seedFlag(new(uint64))
		r.flags.Lookup("seed").Hidden = true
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

// parsedFlag declares a flag with a parser. A name of one letter is also its shorthand,
// and a default that is not zero is shown in the help.
func parsedFlag[T comparable](f *pflag.FlagSet, value *T, name, usage string, parse func(string) (T, error)) {
	parsed := &parsedValue[T]{value: value, parse: parse}
	if *value != *new(T) {
		parsed.shown = fmt.Sprint(*value)
	}
	shorthand := ""
	if len(name) == 1 {
		shorthand = name
	}
	f.VarP(parsed, name, shorthand, usage)
}

// intFlag declares a whole number of at least least, whose default is what value holds.
func intFlag(f *pflag.FlagSet, value *int, name string, least int, usage string) {
	parsedFlag(f, value, name, usage, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			return 0, fmt.Errorf("want a whole number of at least %d", least)
		}
		return n, nil
	})
}

// An interval is the values that a number may take.
type interval struct {
	wording string
	holds   func(float64) bool
}

func (within interval) parse(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(x, 0) || !within.holds(x) {
		return 0, fmt.Errorf("want a number %s", within.wording)
	}
	return x, nil
}

var (
	positive    = interval{"above 0", func(x float64) bool { return x > 0 }}
	nonNegative = interval{"of at least 0", func(x float64) bool { return x >= 0 }}
	share       = interval{"above 0 and at most 1", func(x float64) bool { return 0 < x && x <= 1 }}
)

// floatFlag declares a finite number in an interval, whose default is what value holds.
func floatFlag(f *pflag.FlagSet, value *float64, name string, within interval, usage string) {
	parsedFlag(f, value, name, usage, within.parse)
}

// optionalFlag declares an amount that 0 turns off. The library takes 0 for the default, so that is passed on as -1.
func optionalFlag(f *pflag.FlagSet, value *float64, name, usage string) {
	parsedFlag(f, value, name, usage, func(text string) (float64, error) {
		x, err := nonNegative.parse(text)
		return cmp.Or(x, -1), err
	})
}

// choiceFlag declares a flag that takes one of a few words, whose default is what value holds.
func choiceFlag[T ~string](f *pflag.FlagSet, value *T, name, usage string, choices ...T) {
	var listed []string
	for _, choice := range choices {
		listed = append(listed, string(choice))
	}
	parsedFlag(f, value, name, usage+": "+strings.Join(listed, ", "), func(text string) (T, error) {
		if text = strings.ToLower(text); !slices.Contains(listed, text) {
			return "", fmt.Errorf("want one of %s", strings.Join(listed, ", "))
		}
		return T(text), nil
	})
}

func (r *run) seedFlag(seed *uint64) {
	*seed = 1
	parsedFlag(r.flags, seed, "seed", "the `N` from which all random choices follow", func(text string) (uint64, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return 0, errors.New("want a whole number from 0 to 2^64 - 1")
		}
		return n, nil
	})
}

// given reports whether a flag was on the command line.
func (r *run) given(name string) bool { return r.flags.Changed(name) }

// require returns a usage error unless all the flags were given.
func (r *run) require(names ...string) error {
	for _, name := range names {
		if !r.given(name) {
			_, usage := pflag.UnquoteUsage(r.flags.Lookup(name))
			return usagef("%s is needed: %s", dashed(name), usage)
		}
	}
	return nil
}

// exclusive returns a usage error if more than one of the flags was given.
func (r *run) exclusive(names ...string) error {
	given := slices.DeleteFunc(names, func(name string) bool { return !r.given(name) })
	if len(given) > 1 {
		return usagef("%s and %s cannot be used together", dashed(given[0]), dashed(given[1]))
	}
	return nil
}

func dashed(name string) string { return "--"[:min(len(name), 2)] + name }

// loopFlags declares --iterations and --tolerance, with the defaults that the values hold.
// Measure says what the tolerance bounds.
func (r *run) loopFlags(iterations *int, tolerance *float64, measure string) {
	intFlag(r.flags, iterations, "iterations", 1, "make at most `N` passes")
	optionalFlag(r.flags, tolerance, "tolerance", "stop when "+measure+" is under `T`; 0 runs every pass unless nothing changes")
}

func (r *run) scaleFlag(scale *bool) {
	r.flags.BoolVar(scale, "scale", false, "centre each column and divide it by its deviation")
}
