package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

// A labelKind says what a command predicts, once it has seen the label's column.
type labelKind func(label table.InputColumn) (regress bool)

func classLabel(table.InputColumn) bool { return false }

func valueLabel(table.InputColumn) bool { return true }

// roles are the columns that flags have named.
type roles struct{ label, id, text, weight, categorical []int }

func (s *supervised) findRoles() (found roles, err error) {
	if s.in.Sparse() && *s.label == "" {
		*s.label = "label"
	}
	if *s.label == "" {
		return found, usagef("--label is needed: the column to predict, out of %s", listed(allColumnNames(s.in)))
	}
	if found.categorical, err = findColumns(s.in, "categorical", *s.categorical); err != nil {
		return found, err
	}
	owners := map[int]string{}
	for _, role := range []struct {
		flag, value string
		column      *[]int
	}{{"label", *s.label, &found.label}, {"id", *s.id, &found.id}, {"text", *s.text, &found.text}, {"weight", *s.weight, &found.weight}} {
		if *role.column, err = findColumn(s.in, role.flag, role.value); err != nil {
			return found, err
		}
		for _, i := range *role.column {
			if owners[i] != "" {
				return found, usagef("--%s and --%s name the same column", owners[i], role.flag)
			}
			owners[i] = role.flag
		}
	}
	found.categorical = slices.DeleteFunc(found.categorical, func(i int) bool { return owners[i] != "" })
	return found, nil
}

func allColumnNames(in *table.Input) (names []string) {
	for _, column := range in.Columns() {
		names = append(names, column.Name)
	}
	return names
}

// read opens the inputs, chooses the features, and says which it used and left out.
func (s *supervised) read(ctx context.Context, kind labelKind) (examples learn.Examples, err error) {
	if err := s.r.exclusive("test", "holdout", "folds"); err != nil {
		return examples, err
	}
	if s.in, err = s.r.openTable(ctx); err != nil {
		return examples, err
	}
	found, err := s.findRoles()
	if err != nil {
		return examples, err
	}
	request, err := s.chooseFeatures(found)
	if err != nil {
		return examples, err
	}
	nameOf := func(column []int) string { return strings.Join(columnNames(s.in, column), "") }
	examples = learn.Examples{Label: nameOf(found.label), Document: nameOf(found.text), Weight: nameOf(found.weight), Words: *s.words}
	label := s.in.Columns()[found.label[0]]
	if examples.Regress = kind(label); examples.Regress && !s.in.Sparse() && isAllText(label.Sample) {
		return examples, fmt.Errorf("the label %s holds text, not numbers; logreg, svm and bayes predict classes", examples.Label)
	}
	request.Numbers, request.Text = append(request.Numbers, found.weight...), append(request.Text, found.text...)
	request.Unnumbered = !s.numbered && found.weight == nil
	examples.Data, err = s.in.Read(ctx, learn.WithLabel(request, found.label[0], examples.Regress))
	return examples, err
}

func (s *supervised) chooseFeatures(found roles) (request table.Request, err error) {
	r, all := s.r, s.in.Columns()
	if s.in.Sparse() {
		if r.columns != "" || r.ignore != "" {
			return request, usagef("--columns and --ignore cannot choose among the columns of a sparse table")
		}
		return table.Request{Sparse: true}, nil
	}
	chosen, err := r.chosenColumns(s.in, slices.Concat(found.label, found.id, found.text, found.weight)...)
	if err != nil {
		return request, err
	}
	if found.text != nil && r.columns == "" {
		chosen = nil
	}
	for _, i := range found.categorical {
		if !slices.Contains(chosen, i) {
			chosen = append(chosen, i)
		}
	}
	var used, unfit []int
	for _, i := range chosen {
		switch categorical := slices.Contains(found.categorical, i); {
		case all[i].Numeric && categorical:
			request.Labels = append(request.Labels, i)
		case all[i].Numeric:
			request.Numbers = append(request.Numbers, i)
		case categorical || looksCategorical(all[i].Sample):
			request.Text = append(request.Text, i)
		default:
			unfit = append(unfit, i)
			continue
		}
		used = append(used, i)
	}
	return request, s.sayFeatures(append(used, found.text...), unfit)
}

func (s *supervised) sayFeatures(used, unfit []int) error {
	r, advice := s.r, "--categorical takes such a column"
	if r.flags.Lookup("text") != nil {
		advice += ", and --text its words"
	}
	if len(used) == 0 && len(unfit) == 0 {
		return fmt.Errorf("%s has no column to learn from beside the label", s.in.Report().Description)
	}
	leftOut := "as empty or like identifiers or free text: " + listed(columnNames(s.in, unfit)) + "; " + advice
	if len(used) == 0 {
		return fmt.Errorf("no column is left to learn from, with these left out %s", leftOut)
	}
	r.say("Used %s: %s.", count(len(used), "column"), listed(columnNames(s.in, used)))
	record(r, "columns", columnNames(s.in, used))
	if len(unfit) > 0 {
		r.say("Left out, %s.", leftOut)
		record(r, "left_out", columnNames(s.in, unfit))
	}
	return nil
}

// isAllText reports whether a column's first cells have letters and no digit.
func isAllText(sample []string) bool {
	cells := strings.Join(sample, "")
	return strings.ContainsFunc(cells, unicode.IsLetter) && !strings.ContainsFunc(cells, unicode.IsDigit)
}

// looksCategorical tells a column of categories from one of identifiers or free text, by its first cells.
func looksCategorical(sample []string) bool {
	const fewRows, fewValues, manyValues, sentenceWords = 8, 20, 1000, 6
	values, filled, wordCount := map[string]bool{}, 0, 0
	for _, cell := range sample {
		if cell != "" {
			values[cell] = true
			filled++
			wordCount += 1 + strings.Count(cell, " ")
		}
	}
	switch distinct := len(values); {
	case distinct == 0, distinct > manyValues, distinct == filled && filled >= fewRows:
		return false
	case distinct > fewValues:
		return 2*distinct <= filled && wordCount < sentenceWords*filled
	}
	return true
}
