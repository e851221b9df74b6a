package command

import (
	"cmp"
	"context"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/models"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/supervised"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

const (
	aboutLinearClassifier = `
It minimises Σ loss + L/2·‖w‖² with a free intercept, in the input's own units. On --text the
features are tf-idf rows of unit length. The result has class, term and coefficient; with two
classes, for the one that sorts last.`
	linearClassifierMemory = "About 25 numbers for each class and feature, and a Hessian of up to 128 MiB. The rows are cached, and spill."
)

func init() {
	frame.Register(frame.Command{
		Name:   "logreg",
		Group:  frame.GroupLearning,
		Short:  "Classify by logistic regression",
		Long:   "The loss is the log loss, with a softmax past two classes." + aboutLinearClassifier,
		Memory: linearClassifierMemory,
		Examples: []string{
			"quarry logreg examples/stones.csv --label stone --holdout 0.2 --model logreg.model",
			"quarry predict examples/stones.csv --model logreg.model --top 5",
		},
		Define: defineLinearClassifier(supervised.Register[classify.Linear]("logreg"), classify.LogisticRegression),
	})
	frame.Register(frame.Command{
		Name:   "svm",
		Group:  frame.GroupLearning,
		Short:  "Classify by a linear support vector machine",
		Long:   "The loss is the squared hinge, of each class against the rest past two." + aboutLinearClassifier,
		Memory: linearClassifierMemory,
		Examples: []string{
			"quarry svm examples/messages.csv --label team --text message --model svm.model --top 5",
			"quarry predict examples/messages.csv --model svm.model --top 5",
		},
		Define: defineLinearClassifier(supervised.Register[classify.Linear]("svm"), classify.SVM),
	})
}

type linearMethod func(context.Context, learn.Examples, classify.LinearOptions) (*classify.Linear, error)

func defineLinearClassifier(kind models.Kind[classify.Linear], method linearMethod) func(*frame.Run) func(context.Context) error {
	return func(r *frame.Run) func(context.Context) error {
		s := supervised.NewTraining(r).WithText()
		options := classify.LinearOptions{L2: 1, Iterations: classify.DefaultLinearIterations}
		frame.OptionalFlag(r.Flags, &options.L2, "l2", "add `L`/2 times the squared weights to the loss")
		r.LoopFlags(&options.Iterations, &options.Tolerance, "the share of the objective left to gain")
		r.Flags.Lookup("tolerance").Usage += " (default: 1e-12, or 1e-8 past 262,144 weights)"
		keep := models.NewFlags(r)
		return func(ctx context.Context) error {
			examples, err := s.Read(ctx, learn.Classification)
			if err != nil {
				return err
			}
			options.Scale = s.Scale
			m, err := supervised.FitAndTest(ctx, s, examples, func(e learn.Examples) (*classify.Linear, error) { return method(ctx, e, options) })
			if err != nil {
				return err
			}
			objective := m.Objectives[m.Iterations-1]
			frame.Record(r, "objective", objective)
			r.Say("The objective is %.9g.", objective)
			r.SayWhyStopped(m.Iterations, m.Converged)
			s.SayUnits()
			supervised.WarnOfDependent(r, m.Dependent)
			if m.Separable {
				r.Warn("some classes are separable, so without a penalty no coefficients are the best and their size is arbitrary; --l2 1 settles them")
			}
			if err := cmp.Or(s.DrawTraining(ctx, m, examples), drawLinearClassifier(r, m)); err != nil {
				return err
			}
			if err := kind.SaveAndAssign(ctx, r, keep, m); err != nil {
				return err
			}
			return r.WriteFirstRows(ctx, func(rows int) table.Result { return coefficientTable(r, m, rows) })
		}
	}
}

// coefficientTable returns as many rows as are wanted, or all if that is negative.
func coefficientTable(r *frame.Run, m *classify.Linear, wanted int) table.Result {
	terms, classes := append([]string{"intercept"}, m.Encoder.Terms()...), m.Scored()
	rows := len(classes) * len(terms)
	if wanted >= 0 {
		rows = min(rows, wanted)
	}
	var intercept float64
	var weights []float64
	fields := []table.Field{{Name: "class", Kind: table.Text}, {Name: "term", Kind: table.Text}, {Name: "coefficient", Kind: table.Float}}
	return table.NewResult(r.Session, fields, rows, func(i int, row *table.Row) {
		k, j := i/len(terms), i%len(terms)
		if row.Text(classes[k]).Text(terms[j]); j == 0 {
			intercept, weights = m.Coefficients(k)
			row.Float(intercept)
		} else {
			row.Float(weights[j-1])
		}
	})
}
