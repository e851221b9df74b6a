package supervised

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/learn"
)

// RegressFlag declares --regress, for a command that predicts either classes or values.
func RegressFlag(r *frame.Run) func() learn.Task {
	regress := r.Flags.Bool("regress", false, "take a label of whole numbers as a value, not a class")
	return func() learn.Task {
		if *regress {
			return learn.Regression
		}
		return learn.ByLabel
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
