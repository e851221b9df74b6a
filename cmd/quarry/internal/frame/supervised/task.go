package supervised

import (
	"context"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/learn"
)

// AboutLabels is the help's account of [Training.TaskFlags].
const AboutLabels = "A numeric label with fractions or many values is a value, and any other a class; --regress and --classify decide."

// TaskFlags declares --regress, --classify and --balance, for a command that predicts either classes or values.
// It returns what reads the examples in place of [Training.Read].
func (s *Training) TaskFlags() func(context.Context) (learn.Examples, error) {
	r := s.Run
	regress := r.Flags.Bool("regress", false, "take the label as a value, however few numbers it has")
	classify := r.Flags.Bool("classify", false, "take the label as a class, however many numbers it has")
	s.WithBalance()
	return func(ctx context.Context) (learn.Examples, error) {
		task := learn.ByLabel
		switch {
		case *regress && (*classify || s.balance):
			return learn.Examples{}, frame.Usagef("--regress cannot be used with --classify or --balance")
		case *regress:
			task = learn.Regression
		case *classify:
			task = learn.Classification
		}
		examples, err := s.Read(ctx, task)
		if err != nil || task != learn.ByLabel || !examples.Regress {
			return examples, err
		}
		if s.balance {
			return examples, frame.Usagef("--balance is for classes, and %s looks like a value; --classify takes its numbers as classes", examples.Label)
		}
		r.Say("Took %s as a value; --classify takes its numbers as classes.", examples.Label)
		return examples, nil
	}
}
