package command

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/points"
	"github.com/quarry/quarry/cmd/quarry/internal/frame/supervised"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/metric"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

func init() {
	frame.Register(frame.Command{
		Name:  "knn",
		Group: frame.GroupLearning,
		Short: "Find the nearest rows, or predict from them",
		Long: `Exact nearest neighbours. The result has query, rank, neighbour and distance, where rows
count from 1 or are named by --id. Without --query, each row is a query among the others.

With --label, the result has query and prediction, for the rows of --query or else of --test: the
neighbours' commonest class, or their mean. A tied vote goes to the class with the nearest member.
It then scales the columns if their units plainly differ, unless --no-scale is given.
` + supervised.AboutLabels,
		Memory: "the queries and their neighbours; with --model, the training rows too.",
		Examples: []string{
			"quarry knn examples/stones.csv -k 2 --id sample --scale --top 6",
			"quarry knn examples/stones.csv --label stone --scale --holdout 0.2 --model knn.model",
			"quarry predict examples/stones.csv --model knn.model --top 5",
			"quarry knn examples/stones.csv --label stone -k 1,5 --balance --folds 2 --assign folds.csv",
		},
		Define: defineKNN,
	})
}

var knnModel = supervised.Register[classify.KNN]("knn")

type knnCommand struct {
	*supervised.Training
	options classify.KNNOptions
	query   *string
	ks      []int
	read    func(context.Context) (learn.Examples, error)
}

func defineKNN(r *frame.Run) func(context.Context) error {
	c := knnCommand{options: classify.KNNOptions{Distance: metric.Euclidean}, ks: []int{classify.DefaultNeighbours}}
	frame.IntCandidatesFlag(r.Flags, &c.ks, "k", 1, "find `N` neighbours; with --label, of a list such as 1..20, keep the best by cross-validation")
	c.query = r.InputFlag("query", "answer for the rows of `FILE`")
	frame.ChoiceFlag(r.Flags, &c.options.Distance, "distance", "the `MEASURE`", metric.Euclidean, metric.Manhattan, metric.Cosine)
	r.Flags.BoolVar(&c.options.NoScale, "no-scale", false, "with --label, keep the input's units even where they plainly differ")
	c.Training = supervised.NewTraining(r)
	c.read = c.TaskFlags()
	c.WithModel()
	return func(ctx context.Context) error {
		if c.Scale && c.options.NoScale {
			return frame.Usagef("--scale and --no-scale cannot be used together")
		}
		c.options.K, c.SplitsItself = c.ks[0], len(c.ks) > 1
		c.options.NoScale = c.options.NoScale || r.Given("scale")
		c.options.Scale, c.Numbered, r.NumberRows = c.Scale, true, true
		frame.Record(r, "k", c.options.K)
		if *c.Label != "" || c.Evaluates() || len(c.ks) > 1 ||
			slices.ContainsFunc([]string{"model", "assign", "regress", "classify", "balance", "weight", "group", "time", "train-metrics"}, r.Given) {
			return c.predict(ctx)
		}
		return c.list(ctx)
	}
}

func (c *knnCommand) list(ctx context.Context) error {
	r := c.Run
	in, err := r.OpenTable(ctx)
	if err != nil {
		return err
	}
	rows, err := points.Read(ctx, r, in, *c.ID)
	if err != nil {
		return err
	}
	asked, queries := in, (*table.Data)(nil)
	if *c.query != "" {
		if asked, err = r.OpenOther(ctx, []string{*c.query}, r.ReadOptions(rows.Numbers...)); err != nil {
			return err
		}
		queries = new(table.Data)
		if *queries, err = table.ReadLike(ctx, asked, rows); err != nil {
			return err
		}
	}
	found, err := classify.Neighbours(ctx, rows, queries, c.options)
	if err != nil {
		return err
	}
	each := len(found[0].Nearest)
	r.SayFinding("Answered %s, with %s for each.", frame.Count(len(found), "query"), frame.Count(each, "neighbour"))
	if wanted := r.RowsWantedOrListed(); wanted >= 0 {
		found = found[:min(len(found), wanted/each+1)]
	}
	queryRows, neighbourRows := make([]int64, 0, each*len(found)), make([]int64, 0, each*len(found))
	for _, n := range found {
		for _, neighbour := range n.Nearest {
			queryRows, neighbourRows = append(queryRows, n.Query), append(neighbourRows, neighbour.Row)
		}
	}
	query, err := c.naming(ctx, asked, "query", queryRows)
	if err != nil {
		return err
	}
	neighbour, err := c.naming(ctx, in, "neighbour", neighbourRows)
	if err != nil {
		return err
	}
	fields := []table.Field{query.Field, {Name: "rank", Kind: table.Int}, neighbour.Field, {Name: "distance", Kind: table.Float}}
	return r.WriteResult(ctx, table.NewResult(r.Session, fields, len(queryRows), func(i int, row *table.Row) {
		query.put(row, queryRows[i]).Int(int64(i%each + 1))
		neighbour.put(row, neighbourRows[i]).Float(found[i/each].Nearest[i%each].Distance)
	}))
}

func (c *knnCommand) predict(ctx context.Context) error {
	r := c.Run
	examples, err := c.read(ctx)
	if err != nil {
		return err
	}
	m, err := supervised.ChooseAndTest(ctx, c.Training, examples, "k", classify.NeighboursMethod(ctx, c.options, c.ks...))
	if err == nil && c.Keep.Model.Wanted() {
		err = m.Keep(ctx)
	}
	if err != nil {
		return err
	}
	frame.Record(r, "scaled", m.Scale)
	if m.Scale && !c.Scale {
		r.Say("Scaled the columns, as their units differ; --no-scale keeps them.")
	}
	if *c.query == "" && *c.TestFile == "" {
		r.Say("No predictions are listed: --query FILE gives the rows to predict.")
	}
	result, err := c.answers(ctx, m, cmp.Or(*c.query, *c.TestFile))
	if err != nil {
		return err
	}
	if err := supervised.SaveAndAssign(ctx, c.Training, knnModel, m); err != nil {
		return err
	}
	return r.WriteResult(ctx, result)
}

// answers returns the predictions for a file's complete rows. Without a file there are none.
func (c *knnCommand) answers(ctx context.Context, m *classify.KNN, path string) (result table.Result, err error) {
	var found []classify.Neighbourhood
	query := rowNaming{Field: table.Field{Name: "query", Kind: table.Int}}
	if path != "" && (*c.query != "" || c.Run.RowsWanted() != 0) {
		in := c.TestInput
		if *c.query == "" {
			c.Run.FreezeInputReports() // The test rows have been counted already.
		} else if in, err = supervised.OpenFor(ctx, c.Run, path, &m.Encoder); err != nil {
			return result, err
		}
		data, err := m.Encoder.Read(ctx, in, table.Request{}, false)
		if err != nil {
			return result, err
		}
		if found, err = m.Find(ctx, data); err != nil {
			return result, err
		}
		rows := make([]int64, len(found))
		for i, n := range found {
			rows[i] = n.Query
		}
		if query, err = c.naming(ctx, in, "query", rows); err != nil {
			return result, err
		}
	}
	fields := []table.Field{query.Field, {Name: "prediction", Kind: table.Text}}
	if m.Encoder.Regress {
		fields[1].Kind = table.Float
	}
	return table.NewResult(c.Run.Session, fields, len(found), func(i int, row *table.Row) {
		query.put(row, found[i].Query)
		if m.Encoder.Regress {
			row.Float(m.Answer(found[i]))
		} else {
			row.Text(m.Encoder.Classes[int(m.Answer(found[i]))])
		}
	}), nil
}

// A rowNaming writes a row as its number or, with --id, as its name.
type rowNaming struct {
	table.Field
	names map[int64]string
}

func (n rowNaming) put(row *table.Row, number int64) *table.Row {
	if n.Kind == table.Int {
		return row.Int(number)
	}
	return row.Text(cmp.Or(n.names[number], strconv.FormatInt(number, 10)))
}

// naming fetches the names of some rows, if the table has the column of --id.
func (c *knnCommand) naming(ctx context.Context, in *table.Input, field string, rows []int64) (rowNaming, error) {
	column, absent := frame.FindColumn(in, "id", *c.ID)
	if column == nil || absent != nil {
		return rowNaming{Field: table.Field{Name: field, Kind: table.Int}}, nil
	}
	c.Run.FreezeInputReports()
	data, err := in.Read(ctx, table.Request{Text: column, KeepMissing: true})
	if err != nil {
		return rowNaming{}, err
	}
	named, err := namesOfRows.Apply(data.Blocks, slices.Compact(slices.Sorted(slices.Values(rows)))).Collect(ctx)
	n := rowNaming{table.Field{Name: field, Kind: table.Text}, map[int64]string{}}
	for _, pair := range named {
		n.names[pair.Key] = pair.Value
	}
	return n, err
}

var namesOfRows = mr.Define("knn.names", func(rows []int64, blocks mr.Flow[table.Block]) mr.Flow[mr.Pair[int64, string]] {
	return mr.FlatMap(blocks, func(b table.Block, out *mr.Out[mr.Pair[int64, string]]) {
		for i, name := range b.Text[0] {
			if _, wanted := slices.BinarySearch(rows, b.Row(i)); wanted {
				mr.Emit(out, b.Row(i), name)
			}
		}
	})
})
