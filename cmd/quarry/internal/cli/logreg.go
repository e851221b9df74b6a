package cli

import (
	"cmp"
	"context"

	"github.com/quarry/quarry/classify"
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
	register(command{
		name:    "logreg",
		group:   learning,
		meaning: "Classify by logistic regression",
		about:   "The loss is the log loss, with a softmax past two classes." + aboutLinearClassifier,
		memory:  linearClassifierMemory,
		examples: []string{
			"quarry logreg examples/stones.csv --label stone --holdout 0.2 --model logreg.model",
			"quarry predict examples/stones.csv --model logreg.model --top 5",
		},
		define: defineLinearClassifier(registerSupervised[classify.Linear]("logreg"), classify.LogisticRegression),
	})
	register(command{
		name:    "svm",
		group:   learning,
		meaning: "Classify by a linear support vector machine",
		about:   "The loss is the squared hinge, of each class against the rest past two." + aboutLinearClassifier,
		memory:  linearClassifierMemory,
		examples: []string{
			"quarry svm examples/messages.csv --label team --text message --model svm.model --top 5",
			"quarry predict examples/messages.csv --model svm.model --top 5",
		},
		define: defineLinearClassifier(registerSupervised[classify.Linear]("svm"), classify.SVM),
	})
}

type linearMethod func(context.Context, learn.Examples, classify.LinearOptions) (*classify.Linear, error)

func defineLinearClassifier(kind modelKind[classify.Linear], method linearMethod) func(*run) func(context.Context) error {
	return func(r *run) func(context.Context) error {
		s := r.supervisedFlags().withText()
		options := classify.LinearOptions{L2: 1, Iterations: classify.DefaultLinearIterations}
		optionalFlag(r.flags, &options.L2, "l2", "add `L`/2 times the squared weights to the loss")
		r.loopFlags(&options.Iterations, &options.Tolerance, "the share of the objective left to gain")
		r.flags.Lookup("tolerance").Usage += " (default: 1e-12, or 1e-8 past 262,144 weights)"
		keep := r.modelFlags()
		return func(ctx context.Context) error {
			examples, err := s.read(ctx, classLabel)
			if err != nil {
				return err
			}
			options.Scale = s.scale
			m, err := fitAndTest(ctx, s, examples, func(e learn.Examples) (*classify.Linear, error) { return method(ctx, e, options) })
			if err != nil {
				return err
			}
			objective := m.Objectives[m.Iterations()-1]
			record(r, "objective", objective)
			r.say("The objective is %.9g.", objective)
			r.sayWhyStopped(m.Iterations(), m.Converged)
			s.sayUnits()
			r.warnOfDependent(m.Dependent)
			if m.Separable {
				r.warn("some classes are separable, so without a penalty no coefficients are the best and their size is arbitrary; --l2 1 settles them")
			}
			if err := cmp.Or(s.drawTraining(ctx, m, examples), r.drawLinearClassifier(m)); err != nil {
				return err
			}
			if err := kind.keep(ctx, r, keep, m); err != nil {
				return err
			}
			return r.emitFirst(ctx, func(rows int) table.Result { return r.coefficientTable(m, rows) })
		}
	}
}

// coefficientTable returns as many rows as are wanted, or all if that is negative.
func (r *run) coefficientTable(m *classify.Linear, wanted int) table.Result {
	terms, classes := append([]string{"intercept"}, m.Encoder.Terms()...), m.Scored()
	rows := len(classes) * len(terms)
	if wanted >= 0 {
		rows = min(rows, wanted)
	}
	var intercept float64
	var weights []float64
	fields := []table.Field{{Name: "class", Kind: table.Text}, {Name: "term", Kind: table.Text}, {Name: "coefficient", Kind: table.Float}}
	return table.NewResult(r.session, fields, rows, func(i int, row *table.Row) {
		k, j := i/len(terms), i%len(terms)
		if row.Text(classes[k]).Text(terms[j]); j == 0 {
			intercept, weights = m.Coefficients(k)
			row.Float(intercept)
		} else {
			row.Float(weights[j-1])
		}
	})
}
