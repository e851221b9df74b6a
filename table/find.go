package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/suggest"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
)

// Find returns the indices in Columns of a list such as "a,B,3,5-7,x1-x4": names, positions
// from 1, and ranges of either. Letter case is ignored unless that is ambiguous.
func (in *Input) Find(spec string) ([]int, error) {
	names := in.input.ColumnNames()
	items := strings.Split(spec, ",")
	if slices.Contains(names, spec) && len(items) > 1 {
		items = []string{spec} // The name has a comma in it.
	}
	// Digits are positions, unless some of them can only be a name, as 2020 or pandas' 0.
	digitsAreNames := slices.ContainsFunc(items, func(item string) bool {
		from, _, _ := strings.Cut(strings.TrimSpace(item), "-")
		position, err := strconv.Atoi(from)
		return err == nil && (position < 1 || position > len(names)) && slices.Contains(names, from)
	})
	var found []int
	seen := make([]bool, len(names))
	for _, item := range items {
		first, last, err := findRange(names, item, digitsAreNames)
		if from, to, isList := in.findList(item); err != nil && isList {
			first, last, err = from, to, nil
		}
		if err != nil {
			return nil, optionErrorf("%s: %w", in.input.Name(), err)
		}
		if named := slices.Index(names, item); named >= 0 && named != first && number.IsDigits(item) {
			in.warnOnce(fmt.Sprintf("%s: %s was taken as a position, which is column %q; for the column named %s, give %d", in.input.Name(), item, names[first], item, named+1))
		}
		for i := first; i <= last; i++ {
			if seen[i] {
				return nil, optionErrorf("%s: column %q is named twice in %q", in.input.Name(), names[i], spec)
			}
			found, seen[i] = append(found, i), true
		}
	}
	return found, nil
}

func (in *Input) warnOnce(warning string) {
	if !slices.Contains(in.input.Warnings, warning) {
		in.input.Warnings = append(in.input.Warnings, warning)
	}
}

// findList returns the columns that are the members of a column of lists.
func (in *Input) findList(item string) (first, last int, found bool) {
	columns := in.input.Columns
	name := strings.TrimSpace(item)
	first = slices.IndexFunc(columns, func(c format.InputColumn) bool { return c.List != "" && strings.EqualFold(c.List, name) })
	last = first
	for first >= 0 && last+1 < len(columns) && columns[last+1].List == columns[first].List {
		last++
	}
	return first, last, first >= 0
}

func findRange(names []string, item string, digitsAreNames bool) (first, last int, err error) {
	if first, err = findColumn(names, item, digitsAreNames); err == nil {
		return first, first, nil
	}
	for i, c := range item {
		if c != '-' || i == 0 {
			continue
		}
		from, to := item[:i], item[i+1:]
		first, fromErr := findColumn(names, from, digitsAreNames)
		last, toErr := len(names)-1, error(nil)
		if to != "" {
			last, toErr = findColumn(names, to, digitsAreNames)
		}
		switch {
		case fromErr == nil && toErr == nil && first <= last:
			return first, last, nil
		case fromErr == nil && toErr == nil:
			err = fmt.Errorf("the range %s runs backwards", item)
		case number.IsDigits(from) && (to == "" || number.IsDigits(to)):
			err = fmt.Errorf("there are no columns %s: the table has %s", item, message.Counted(int64(len(names)), "column"))
		}
	}
	return 0, 0, err
}

func findColumn(names []string, item string, digitsAreNames bool) (int, error) {
	trimmed := strings.TrimSpace(item)
	if number.IsDigits(trimmed) && (!digitsAreNames || !slices.Contains(names, trimmed)) {
		position, err := strconv.Atoi(trimmed)
		if err != nil || position < 1 || position > len(names) {
			return 0, fmt.Errorf("there is no column %s: digits are positions from 1, and the table has %s",
				trimmed, message.Counted(int64(len(names)), "column"))
		}
		return position - 1, nil
	}
	for _, matches := range []func(string) bool{
		func(name string) bool { return name == item },
		func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), trimmed) },
	} {
		if i := slices.IndexFunc(names, matches); i >= 0 {
			if j := slices.IndexFunc(names[i+1:], matches); j >= 0 {
				return 0, fmt.Errorf("%q could be column %d or %d: give its position", item, i+1, i+j+2)
			}
			return i, nil
		}
	}
	if closest := suggest.Closest(trimmed, names); closest != "" {
		return 0, fmt.Errorf("there is no column %q; did you mean %q?", item, closest)
	}
	return 0, fmt.Errorf("there is no column %q; the columns are %s", item, message.Listed(names))
}
