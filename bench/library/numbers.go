package main

import (
	"fmt"
	"io"
	"os"

	"github.com/quarry/quarry/boost"
	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/decompose"
	"github.com/quarry/quarry/describe"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/regress"
	"github.com/quarry/quarry/table"
)

func kmeans(t trial) string {
	found := must(cluster.KMeans(t.ctx, t.points(0), cluster.KMeansOptions{Centres: t.centres(), Iterations: 20, Tolerance: -1}))
	return fmt.Sprintf("%d clusters, SSE %.6g", found.K(), found.SSE)
}

func canopy(t trial) string {
	return fmt.Sprintf("%d canopies", must(cluster.Canopy(t.ctx, t.points(0), cluster.CanopyOptions{Seed: seed})).K())
}

func gmm(t trial) string {
	found := must(cluster.GMM(t.ctx, t.points(0), cluster.GMMOptions{Means: t.centres(), Iterations: 20, Tolerance: -1}))
	return fmt.Sprintf("mean log-likelihood %.6g", found.MeanLogLikelihood)
}

func pca(t trial) string {
	return fmt.Sprintf("variances %.6g", must(decompose.PCA(t.ctx, t.points(0), decompose.Options{K: 10, Seed: seed})).Variances)
}

func ica(t trial) string {
	return fmt.Sprintf("first row %.4g", must(decompose.ICA(t.ctx, t.points(0), decompose.Options{Seed: seed})).Row(0))
}

func describeTable(t trial) string {
	in := t.open(0, table.Options{})
	columns := must(describe.Input(t.ctx, in, must(in.Find("1-"))))
	return fmt.Sprintf("%d columns, first mean %.6g", len(columns), columns[0].Mean)
}

func knn(t trial) string {
	in, asked := t.open(0, table.Options{}), t.open(1, table.Options{})
	numeric := in.NumericColumns()
	rows := must(in.Read(t.ctx, table.Request{Numbers: numeric[:len(numeric)-1]}))
	queries := must(asked.Read(t.ctx, table.Request{Numbers: must(asked.Match(rows.Numbers))}))
	found := must(classify.Neighbours(t.ctx, rows, &queries, classify.KNNOptions{K: 10}))
	return fmt.Sprintf("%d queries, the first nearest to row %d", len(found), found[0].Nearest[0].Row)
}

func linreg(t trial) string {
	return fmt.Sprintf("RMSE %.6g", must(regress.LeastSquares(t.ctx, t.examples(true), regress.LinearOptions{})).RMSE)
}

func lwlr(t trial) string {
	m := must(regress.LocallyWeighted(t.ctx, t.examples(true), regress.LocalOptions{Bandwidth: 0.4}))
	return t.writePredictions(m, 1, io.Discard)
}

func logreg(t trial) string {
	m := must(classify.LogisticRegression(t.ctx, t.examples(false), classify.LinearOptions{}))
	check(model.Save(t.files[1], "logreg", m))
	return lastObjective(m.Objectives)
}

func svm(t trial) string {
	return lastObjective(must(classify.SVM(t.ctx, t.examples(false), classify.LinearOptions{})).Objectives)
}

func mlp(t trial) string {
	options := classify.MLPOptions{Hidden: []int{64}, Iterations: 3, Seed: seed}
	return lastObjective(must(classify.NeuralNetwork(t.ctx, t.examples(false), options)).Objectives)
}

func boosted(t trial) string {
	m := must(boost.Fit(t.ctx, t.examples(false), boost.Options{Trees: 100, Seed: seed}))
	return fmt.Sprintf("%d trees", m.Iterations)
}

func lastObjective(objectives []float64) string {
	return fmt.Sprintf("objective %.6g", objectives[len(objectives)-1])
}

func predict(t trial) string {
	m, out := must(model.Load[classify.Linear](t.files[1], "logreg")), must(os.Create(t.files[2]))
	defer out.Close()
	return t.writePredictions(&m, 0, out)
}

func (t trial) writePredictions(m learn.Model, file int, out io.Writer) string {
	request := table.Request{KeepMissing: true, Original: true, Unnumbered: true}
	rows := must(m.Features().Read(t.ctx, t.open(file, table.Options{}), request, false))
	return fmt.Sprintf("%d predictions", must(table.Write(t.ctx, out, must(learn.Table(t.ctx, m, rows)), table.CSV)).Rows)
}
