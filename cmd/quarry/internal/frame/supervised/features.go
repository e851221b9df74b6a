package supervised

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

// A LabelKind says what a command predicts, once it has seen the label's column.
type LabelKind func(label table.InputColumn) (regress bool)

func ClassLabel(table.InputColumn) bool { return false }

func ValueLabel(table.InputColumn) bool { return true }

// roles are the columns that flags have named.
type roles struct{ label, id, text, weight, categorical []int }

func (s *Training) findRoles() (found roles, err error) {
	if s.Input.Sparse() && *s.Label == "" {
		*s.Label = "label"
	}
	if *s.Label == "" {
		return found, frame.Usagef("--label is needed: the column to predict, out of %s", frame.List(allColumnNames(s.Input)))
	}
	if found.categorical, err = frame.FindColumns(s.Input, "categorical", *s.categorical); err != nil {
		return found, err
	}
	owners := map[int]string{}
	for _, role := range []struct {
		flag, value string
		column      *[]int
	}{{"label", *s.Label, &found.label}, {"id", *s.ID, &found.id}, {"text", *s.text, &found.text}, {"weight", *s.Weight, &found.weight}} {
		if *role.column, err = frame.FindColumn(s.Input, role.flag, role.value); err != nil {
			return found, err
		}
		for _, i := range *role.column {
			if owners[i] != "" {
				return found, frame.Usagef("--%s and --%s name the same column", owners[i], role.flag)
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

// Read opens the inputs, chooses the features, and says which it used and left out.
func (s *Training) Read(ctx context.Context, kind LabelKind) (examples learn.Examples, err error) {
	if err := s.Run.Exclusive("test", "holdout", "folds"); err != nil {
		return examples, err
	}
	if s.Input, err = s.Run.OpenTable(ctx); err != nil {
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
	nameOf := func(column []int) string { return strings.Join(frame.ColumnNames(s.Input, column), "") }
	examples = learn.Examples{Label: nameOf(found.label), Document: nameOf(found.text), Weight: nameOf(found.weight), Words: *s.words}
	label := s.Input.Columns()[found.label[0]]
	if examples.Regress = kind(label); examples.Regress && !s.Input.Sparse() && isAllText(label.Sample) {
		return examples, fmt.Errorf("the label %s holds text, not numbers; logreg, svm and bayes predict classes", examples.Label)
	}
	request.Numbers, request.Text = append(request.Numbers, found.weight...), append(request.Text, found.text...)
	request.Unnumbered = !s.Numbered && found.weight == nil
	examples.Data, err = s.Input.Read(ctx, learn.WithLabel(request, found.label[0], examples.Regress))
	return examples, err
}

func (s *Training) chooseFeatures(found roles) (request table.Request, err error) {
	r, all := s.Run, s.Input.Columns()
	if s.Input.Sparse() {
		if r.Columns != "" || r.Ignore != "" {
			return request, frame.Usagef("--columns and --ignore cannot choose among the columns of a sparse table")
		}
		return table.Request{Sparse: true}, nil
	}
	chosen, err := r.ChosenColumns(s.Input, slices.Concat(found.label, found.id, found.text, found.weight)...)
	if err != nil {
		return request, err
	}
	if found.text != nil && r.Columns == "" {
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

func (s *Training) sayFeatures(used, unfit []int) error {
	r, advice := s.Run, "--categorical takes such a column"
	if r.Flags.Lookup("text") != nil {
		advice += ", and --text its words"
	}
	if len(used) == 0 && len(unfit) == 0 {
		return fmt.Errorf("%s has no column to learn from beside the label", s.Input.Report().Description)
	}
	leftOut := "as empty or like identifiers or free text: " + frame.List(frame.ColumnNames(s.Input, unfit)) + "; " + advice
	if len(used) == 0 {
		return fmt.Errorf("no column is left to learn from, with these left out %s", leftOut)
	}
	r.Say("Used %s: %s.", frame.Count(len(used), "column"), frame.List(frame.ColumnNames(s.Input, used)))
	frame.Record(r, "columns", frame.ColumnNames(s.Input, used))
	if len(unfit) > 0 {
		r.Say("Left out, %s.", leftOut)
		frame.Record(r, "left_out", frame.ColumnNames(s.Input, unfit))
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

// RegressFlag declares --regress, for a command that predicts either classes or values.
func RegressFlag(r *frame.Run) LabelKind {
	regress := r.Flags.Bool("regress", false, "take a label of whole numbers as a value, not a class")
	return func(label table.InputColumn) bool {
		return *regress || (label.Numeric || r.Table.Sparse()) && slices.ContainsFunc(label.Sample, hasFraction)
	}
}

// DoubtClasses warns of a label of whole numbers that has so many that it is more likely a measurement.
func (s *Training) DoubtClasses(e *learn.Encoder) {
	const many = 30
	isText := func(class string) bool {
		_, err := strconv.ParseFloat(class, 64)
		return err != nil
	}
	if len(e.Classes) > many && !slices.ContainsFunc(e.Classes, isText) {
		s.Run.Warn(fmt.Sprintf("each of the %d numbers in %s was taken as a class; --regress takes them as values", len(e.Classes), e.Label))
	}
}

// hasFraction reports whether a cell of a numeric column, with either decimal mark, is not a whole number.
func hasFraction(cell string) bool {
	x, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return err == nil && x-math.Floor(x) > 0
}
