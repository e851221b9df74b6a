package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/learn"
)

// sayEncoder says what a model's features and classes came to.
func (r *run) sayEncoder(e *learn.Encoder) {
	record(r, "label", e.Label)
	record(r, "terms", e.Width())
	if e.Regress {
		r.find("Learnt %s from %s.", e.Label, count(e.Width(), "feature"))
		return
	}
	record(r, "classes", e.Classes)
	r.find("Learnt %s from %s; its %s are %s.", e.Label, count(e.Width(), "feature"), count(len(e.Classes), "class"), listed(e.Classes))
	spellings, measured := map[string]string{}, 0
	var alike []string
	for _, class := range e.Classes {
		if first, met := spellings[strings.ToLower(class)]; met {
			alike = append(alike, fmt.Sprintf("%q/%q", first, class))
		} else {
			spellings[strings.ToLower(class)] = class
		}
		if x, err := strconv.ParseFloat(class, 64); err == nil && x != math.Trunc(x) {
			measured++
		}
	}
	if len(alike) > 0 {
		r.warn("labels that differ only in letter case are taken as different classes: " + listed(alike))
	}
	if measured > 20 {
		r.warn(fmt.Sprintf("%s looks like a measurement, and each of its values is taken as a class; linreg predicts a number", e.Label))
	}
}

// scoreFacts are scores as the JSON summary has them.
type scoreFacts struct {
	Rows     int64    `json:"rows"`
	RMSE     *float64 `json:"rmse,omitempty"`
	RSquared *float64 `json:"r_squared,omitempty"`

	Accuracy  *float64          `json:"accuracy,omitempty"`
	Correct   *int64            `json:"correct,omitempty"`
	Baseline  *float64          `json:"baseline,omitempty"`
	MacroF1   *float64          `json:"macro_f1,omitempty"`
	AUC       *float64          `json:"auc,omitempty"`
	Classes   []string          `json:"classes,omitempty"`
	Confusion [][]int64         `json:"confusion,omitempty"`
	Worst     []learn.Confusion `json:"worst,omitempty"`
}

// matrixClasses is the most classes for which the summary holds the whole confusion matrix.
const matrixClasses = 1000

func defined(x float64) *float64 {
	if !number.IsFinite(x) {
		return nil
	}
	return &x
}

// sayScores puts scores, if there are any, in the summary under a key.
func (r *run) sayScores(key, where string, s *learn.Scores) {
	if s == nil {
		return
	}
	facts := scoreFacts{Rows: s.Rows, RMSE: defined(s.RMSE), RSquared: defined(s.RSquared)}
	if len(s.Classes) == 0 {
		record(r, key, facts)
		r.find("%s: RMSE %.6g%s, on %s.", where, s.RMSE, ifDefined(", R² %.6g", s.RSquared), count(s.Rows, "row"))
		return
	}
	facts.Accuracy, facts.Correct, facts.Baseline, facts.MacroF1, facts.AUC = &s.Accuracy, &s.Correct, &s.Baseline, &s.MacroF1, defined(s.AUC)
	if facts.Classes, facts.Worst = s.Classes, s.Worst(10); len(s.Classes) <= matrixClasses {
		facts.Confusion = s.Matrix()
	}
	record(r, key, facts)
	r.find("%s: accuracy %.1f%% (%s of %s; always %s would get %.1f%%), macro-F1 %.3f%s.", where, 100*s.Accuracy,
		humanize.Comma(s.Correct), humanize.Comma(s.Rows), s.Commonest, 100*s.Baseline, s.MacroF1, ifDefined(", AUC %.3f", s.AUC))
	if s.Strangers > 0 {
		r.warn(fmt.Sprintf("in %s the label is one that training did not meet, so the prediction counts as wrong", count(s.Strangers, "row")))
	}
}

// dwellOn says and draws more of the scores that matter most, and reports whether it drew any.
func (r *run) dwellOn(where string, s *learn.Scores) bool {
	var worst []string
	for _, c := range s.Worst(3) {
		worst = append(worst, fmt.Sprintf("%s taken for %s (%s)", c.Actual, c.Predicted, humanize.Comma(c.Rows)))
	}
	if len(worst) > 0 {
		r.say("Most confused: %s.", listed(worst))
	}
	return r.drawScores(where, s)
}

func ifDefined(format string, x float64) string {
	if defined(x) == nil {
		return ""
	}
	return fmt.Sprintf(format, x)
}

func (r *run) sayUnseen(n int64) {
	record(r, "unseen_values", n)
	if n > 0 {
		r.say("Passed over %s that training did not meet.", count(n, "value"))
	}
}
