package frame

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// maxCandidates is the most values in a list of those to try.
const maxCandidates = 1000

// IntCandidatesFlag declares a whole number with a minimum, or several to try, as in 1,3,5 or 1..20. Its default is what values holds.
func IntCandidatesFlag(f *pflag.FlagSet, values *[]int, name string, minimum int, usage string) {
	candidatesFlag(f, values, name, usage, func(text string) (found []int, err error) {
		from, to, isRange := strings.Cut(text, "..")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first < minimum || last < first {
			return nil, fmt.Errorf("want a whole number of at least %d, a list such as 3,5,9 or a rising range such as 2..6", minimum)
		}
		for i := range min(last-first, maxCandidates) + 1 {
			found = append(found, first+i)
		}
		return found, nil
	})
}

// FloatCandidatesFlag declares a finite number in an interval, or several to try, as in 0.1,1,10. Its default is what values holds.
func FloatCandidatesFlag(f *pflag.FlagSet, values *[]float64, name string, within Interval, usage string) {
	candidatesFlag(f, values, name, usage, func(text string) ([]float64, error) {
		x, err := within.parse(text)
		if err != nil {
			return nil, fmt.Errorf("%w, or several with commas between them", err)
		}
		return []float64{x}, nil
	})
}

func candidatesFlag[T int | float64](f *pflag.FlagSet, values *[]T, name, usage string, parseItem func(string) ([]T, error)) {
	parsed := &parsedValue[[]T]{value: values, parse: func(text string) (all []T, err error) {
		for item := range strings.SplitSeq(text, ",") {
			found, err := parseItem(strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			all = append(all, slices.DeleteFunc(found, func(x T) bool { return slices.Contains(all, x) })...)
			if len(all) > maxCandidates {
				return nil, fmt.Errorf("want at most %d values", maxCandidates)
			}
		}
		return all, nil
	}}
	if len(*values) > 0 && (*values)[0] != 0 {
		parsed.shown = fmt.Sprint((*values)[0])
	}
	f.VarP(parsed, name, shorthandOf(name), usage)
}
