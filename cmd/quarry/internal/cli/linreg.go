package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/regress"
	"github.com/quarry/quarry/table"
)

func init() {
	register(command{
		name:    "linreg",
		group:   learning,
		meaning: "Fit a line or a polynomial by least squares",
		about: `The result has term (intercept, then x, x^2... for each column), coefficient, std_error, t and p.
A text column gets an indicator for each value but its first. A term that is constant or follows
from earlier ones gets 0 and a warning. With --l2 every term is kept, and there are no std_error, t and p.`,
		memory: "6 × terms² numbers, for at most 4,000 terms.",
		examples: []string{
			"quarry linreg examples/stones.csv --label strength --folds 5 --model linreg.model",
			"quarry predict examples/stones.csv --model linreg.model --top 5",
			"quarry linreg examples/stones.csv --label strength --columns porosity --degree 2",
		},
		define: defineLinreg,
	})
}

var linregModel = registerSupervised[regress.Linear]("linreg")

func defineLinreg(r *run) func(context.Context) error {
	s := r.supervisedFlags()
	options := regress.LinearOptions{Degree: 1}
	intFlag(r.flags, &options.Degree, "degree", 1, "use the powers of each numeric column up to `N`")
	r.flags.BoolVar(&options.NoIntercept, "no-intercept", false, "fit through zero")
	floatFlag(r.flags, &options.L2, "l2", nonNegative, "add `L` times the squared coefficients to the squared errors (ridge)")
	s.weight = r.columnFlag("weight", "weigh each row's squared error by `COLUMN`")
	keep := r.modelFlags()
	return func(ctx context.Context) error {
		if options.Degree > regress.MaxDegree {
			return usagef("--degree can be at most %d", regress.MaxDegree)
		}
		examples, err := s.read(ctx, valueLabel)
		if err != nil {
			return err
		}
		options.Scale = s.scale
		m, err := fitAndTest(ctx, s, examples, func(e learn.Examples) (*regress.Linear, error) { return regress.LeastSquares(ctx, e, options) })
		if err != nil {
			return withTermsHint(err)
		}
		r.sayLine(m)
		s.sayUnits()
		if err := cmp.Or(s.drawTraining(ctx, m, examples), r.drawTerms(m)); err != nil {
			return err
		}
		if err := linregModel.keep(ctx, r, keep, m); err != nil {
			return err
		}
		fields := []table.Field{{Name: "term", Kind: table.Text}}
		for _, name := range []string{"coefficient", "std_error", "t", "p"} {
			fields = append(fields, table.Field{Name: name, Kind: table.Float})
		}
		return r.emit(ctx, table.NewResult(r.session, fields, len(m.Terms), func(i int, row *table.Row) {
			term := &m.Terms[i]
			row.Text(term.Name)
			for _, x := range []float64{term.Coefficient, term.StdError, term.T, term.P} {
				if defined(x) == nil {
					row.Missing(table.Float)
				} else {
					row.Float(x)
				}
			}
		}))
	}
}

func withTermsHint(err error) error {
	if errors.Is(err, regress.ErrTooManyTerms) {
		return fmt.Errorf("%w; --ignore leaves out a column with many values", err)
	}
	return err
}

func (r *run) sayLine(m *regress.Linear) {
	record(r, "terms", len(m.Terms))
	record(r, "rank", m.Rank)
	record(r, "rmse", m.RMSE)
	record(r, "r_squared", m.RSquared)
	var dependent []string
	for _, term := range m.Terms {
		if term.Dependent {
			dependent = append(dependent, term.Name)
		}
	}
	r.warnOfDependent(dependent)
	if int64(m.Rank) == m.Rows && !r.given("l2") {
		r.warn("there are no more rows than terms, so the fit is exact and has no standard errors")
	}
	if m.Refinements > 0 {
		r.say("Refined in double-double arithmetic, in %s.", count(m.Refinements, "more pass"))
	}
}

func (r *run) warnOfDependent(terms []string) {
	if len(terms) > 0 {
		record(r, "dependent", terms)
		r.warn("left out, with a coefficient of 0, as constant or following from earlier terms: " + listed(terms))
	}
}
