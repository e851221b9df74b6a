package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text/words"
)

// A supervised is what the supervised commands share: their flags, their examples and their scores.
// A command declares it, calls read and then fitAndTest.
type supervised struct {
	r *run
	// These columns are set by flags. A command that has --weight sets weight itself.
	label, id, categorical, text, weight *string
	words                                *words.Options

	scale        bool
	seed         uint64
	testFile     *string
	holdout      float64
	folds        int
	trainMetrics bool
	// numbered is set by a command that needs the numbers of the rows.
	numbered bool

	// in and testIn are the training table and that of --test, once they have been read.
	in, testIn *table.Input
	// train and test are the scores, where they were measured.
	train, test *learn.Scores
	// drawn is set once the report has pictures of scores.
	drawn bool
}

func (r *run) supervisedFlags() *supervised {
	s := &supervised{r: r, text: new(string), weight: new(string), words: new(words.Options)}
	s.label = r.columnFlag("label", "the `COLUMN` to predict")
	s.categorical = r.columnFlag("categorical", "give each value of these `COLUMNS` an indicator, whatever they look like")
	s.id = r.idFlag()
	r.scaleFlag(&s.scale)
	s.testFile = r.inputFlag("test", "score the model on the rows of `FILE`")
	share := interval{"between 0 and 1", func(x float64) bool { return x > 0 && x < 1 }}
	floatFlag(r.flags, &s.holdout, "holdout", share, "learn without a random `SHARE` of each class's rows, and score the model on them")
	intFlag(r.flags, &s.folds, "folds", 2, "score by cross-validation over `N` folds, and learn from all rows")
	r.flags.BoolVar(&s.trainMetrics, "train-metrics", false, "score the model on its training rows, even if that takes another pass")
	r.seedFlag(&s.seed)
	return s
}

// withText adds --text and the flags that say what a word is.
func (s *supervised) withText() *supervised {
	s.text = s.r.columnFlag("text", "learn from the words of `COLUMN`, and from other columns only if --columns names them")
	s.words = s.r.wordFlags()
	return s
}

// evaluates reports whether the flags ask for a test.
func (s *supervised) evaluates() bool { return *s.testFile != "" || s.holdout > 0 || s.folds > 0 }

// fitAndTest fits a model, to all the examples or to those that are not held out, and scores it as the flags ask.
func fitAndTest[M learn.Model](ctx context.Context, s *supervised, examples learn.Examples, fit func(learn.Examples) (M, error)) (m M, err error) {
	defer func() { err = withLearningHint(err) }()
	var held learn.Examples
	if s.holdout > 0 {
		if examples, held, err = learn.Holdout(ctx, examples, s.holdout, s.seed); err != nil {
			return m, err
		}
	}
	if m, err = fit(examples); err != nil {
		return m, err
	}
	s.r.sayEncoder(m.Features())
	if s.train, err = s.scoreTraining(ctx, m, examples); err != nil {
		return m, err
	}
	s.r.sayScores("train", "Training rows", s.train)
	var where string
	switch {
	case s.holdout > 0:
		where = "Held-out rows"
		s.test, err = learn.Evaluate(ctx, m, held.Data)
	case s.folds > 0:
		where = fmt.Sprintf("Over %d folds", s.folds)
		s.test, err = learn.CrossValidate(ctx, examples, s.folds, s.seed, fit)
	case *s.testFile != "":
		where = "Test rows"
		s.test, err = s.scoreTestFile(ctx, m)
	case s.train == nil:
		s.r.say("Not scored: --holdout 0.2, --folds 5 or --test FILE shows how well it predicts.")
	}
	s.r.sayScores("test", where, s.test)
	if s.test != nil {
		s.r.sayUnseen(s.test.Unseen)
		s.drawn = s.r.dwellOn(where, s.test)
	} else if s.train != nil {
		s.drawn = s.r.dwellOn("Training rows", s.train)
	}
	return m, err
}

// smallTraining is the most rows on which a method of many passes is scored unasked.
const smallTraining = 100_000

func (s *supervised) scoreTraining(ctx context.Context, m learn.Model, examples learn.Examples) (*learn.Scores, error) {
	_, iterates := m.(interface{ Iterations() int })
	if s.trainMetrics || iterates && s.in.Report().Rows <= smallTraining {
		return learn.Evaluate(ctx, m, examples.Data)
	}
	if scored, ok := m.(interface{ TrainingScores() *learn.Scores }); ok {
		return scored.TrainingScores(), nil
	}
	return nil, nil
}

func (s *supervised) scoreTestFile(ctx context.Context, m learn.Model) (*learn.Scores, error) {
	in, err := s.r.openFor(ctx, *s.testFile, m.Features())
	if err != nil {
		return nil, err
	}
	s.testIn = in
	data, err := m.Features().Read(ctx, in, table.Request{Unnumbered: !s.numbered}, true)
	if err != nil {
		return nil, err
	}
	scores, err := learn.Evaluate(ctx, m, data)
	if err == nil && scores.Rows == 0 {
		return nil, fmt.Errorf("%s has no complete row to test on", *s.testFile)
	}
	return scores, err
}

// openFor opens a further table, which is expected to have a model's columns.
func (r *run) openFor(ctx context.Context, path string, e *learn.Encoder) (*table.Input, error) {
	return r.openOther(ctx, []string{path}, r.readOptions(e.InputColumns()...))
}

func withLearningHint(err error) error {
	if errors.Is(err, learn.ErrTooManyClasses) {
		return fmt.Errorf("%w; check --label, or predict a number with linreg", err)
	}
	if errors.Is(err, learn.ErrNoRows) {
		return fmt.Errorf("%w; quarry describe counts the missing values, and --ignore leaves a column out", err)
	}
	return err
}

// registerSupervised teaches predict a kind of supervised model.
func registerSupervised[M any, P interface {
	*M
	learn.Model
}](name string) modelKind[M] {
	return registerModel(name, func(ctx context.Context, r *run, saved *M) (table.Result, error) {
		m := P(saved)
		in, err := r.openTable(ctx, m.Features().InputColumns()...)
		if err != nil {
			return table.Result{}, err
		}
		// With --assign, the training rows have been scored already if that was wanted.
		if _, missing := in.Match([]string{m.Features().Label}); missing == nil && r.command.name == "predict" {
			if err := r.scoreLabelled(ctx, m, in); err != nil {
				return table.Result{}, err
			}
		}
		return r.predictions(ctx, m, in)
	})
}

func (r *run) scoreLabelled(ctx context.Context, m learn.Model, in *table.Input) error {
	data, err := m.Features().Read(ctx, in, table.Request{KeepMissing: true, Unnumbered: true}, true)
	if err != nil {
		return err
	}
	scores, err := learn.Evaluate(ctx, m, data)
	if err == nil && scores.Rows > 0 {
		r.sayScores("test", "Labelled rows", scores)
		r.dwellOn("Labelled rows", scores)
	}
	return err
}

// predictions returns a table's rows as they stand, with a model's answers.
func (r *run) predictions(ctx context.Context, m learn.Model, in *table.Input) (table.Result, error) {
	data, err := m.Features().Read(ctx, in, table.Request{KeepMissing: true, Original: true, Unnumbered: true}, false)
	if err != nil {
		return table.Result{}, err
	}
	r.closing = append(r.closing, func() {
		r.sayUnseen(r.session.Counter(learn.UnseenCounter))
		if n := r.session.Counter(learn.IncompleteCounter); n > 0 {
			record(r, "incomplete_rows", n)
			r.say("Gave no prediction for %s with a missing value.", count(n, "row"))
		}
	})
	return learn.Table(ctx, m, data)
}

// sayUnits says what a linear model's coefficients are measured in, where that is not the input's units.
func (s *supervised) sayUnits() {
	if s.scale {
		s.r.say("The coefficients are those of the scaled columns.")
	}
}
