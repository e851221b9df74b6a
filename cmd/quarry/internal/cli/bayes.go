package cli

import (
	"context"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "bayes",
		group:   learning,
		frugal:  true,
		meaning: "Classify text or rows by naive Bayes",
		about: `Learns in one pass: multinomial on the words of --text and on sparse counts, Gaussian on other
numbers, and categorical on text columns. The result has class, prior and features, which
lists those that speak for the class most.`,
		memory: "a number for each class and word, category value or column.",
		examples: []string{
			"quarry bayes examples/messages.csv --label team --text message --folds 4 --model bayes.model",
			"quarry predict examples/messages.csv --model bayes.model --top 5",
			"quarry bayes examples/stones.csv --label stone --holdout 0.2",
		},
		define: defineBayes,
	})
}

var bayesModel = registerSupervised[classify.Bayes]("bayes")

func defineBayes(r *run) func(context.Context) error {
	s := r.supervisedFlags().withText()
	options := classify.BayesOptions{Alpha: 1}
	floatFlag(r.flags, &options.Alpha, "alpha", positive, "add `A` to every count")
	keep := r.modelFlags()
	return func(ctx context.Context) error {
		examples, err := s.read(ctx, classLabel)
		if err != nil {
			return err
		}
		options.Scale = s.scale
		m, err := fitAndTest(ctx, s, examples, func(e learn.Examples) (*classify.Bayes, error) { return classify.NaiveBayes(ctx, e, options) })
		if err != nil {
			return err
		}
		if err := bayesModel.keep(ctx, r, keep, m); err != nil {
			return err
		}
		if err := s.drawTraining(ctx, m, examples); err != nil {
			return err
		}
		r.barsOf("Priors", "class", "prior")
		telling := m.Telling(10)
		fields := []table.Field{{Name: "class", Kind: table.Text}, {Name: "prior", Kind: table.Float}, {Name: "features", Kind: table.TextList}}
		return r.emit(ctx, table.NewResult(r.session, fields, len(telling), func(c int, row *table.Row) {
			row.Text(m.Encoder.Classes[c]).Float(m.Priors[c]).List(telling[c])
		}))
	}
}
