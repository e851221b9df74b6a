package main

import (
	"fmt"
	"io"

	"github.com/quarry/quarry/cocluster"
	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/recommend"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

func triclusters(skipDensity bool) func(trial) string {
	return func(t trial) string {
		found := must(tricluster.Find(t.ctx, t.ids(table.NoHeader, 0, 1, 2), tricluster.Options{SkipDensity: skipDensity}))
		return fmt.Sprintf("%d triclusters, the first of volume %d", found.Count, must(found.List(t.ctx, shown))[0].Volume())
	}
}

func coclusters(t trial) string {
	found := must(cocluster.Fit(t.ctx, t.pairs(), cocluster.Options{RowGroups: 10, ColumnGroups: 10, Seed: seed}))
	return fmt.Sprintf("%d members, cost %.6g", len(must(found.Members().Collect(t.ctx))), found.Cost)
}

func recommendations(t trial) string {
	found := must(recommend.Fit(t.ctx, t.pairs(), recommend.Options{Seed: seed}))
	return fmt.Sprintf("%d recommendations", must(table.Write(t.ctx, io.Discard, must(found.Table(t.ctx)), table.CSV)).Rows)
}

func pagerank(t trial) string {
	found := must(graph.PageRank(t.ctx, t.pairs(), graph.PageRankOptions{}))
	first := must(must(found.Top(t.ctx, shown)).Collect(t.ctx))[0]
	return fmt.Sprintf("%s ranks first, with %.6g", first.Node, first.Rank)
}

func components(t trial) string {
	found := must(graph.Components(t.ctx, t.pairs(), graph.ComponentsOptions{}))
	return fmt.Sprintf("%d components, the first named %s", found.Components, must(must(found.Members(t.ctx, shown)).Collect(t.ctx))[0].Component)
}

func communities(t trial) string {
	found := must(graph.Communities(t.ctx, t.pairs(), graph.CommunitiesOptions{Seed: seed}))
	return fmt.Sprintf("%d communities, modularity %.4f", len(found.Sizes), found.Modularity)
}

func degrees(t trial) string {
	counts := must(graph.Degrees(t.ctx, t.pairs(), graph.DegreesOptions{})).Counts
	return fmt.Sprintf("highest degree %d", counts[len(counts)-1].Degree)
}

func diameter(t trial) string {
	return fmt.Sprintf("effective diameter %.2f", must(graph.Diameter(t.ctx, t.pairs(), graph.DiameterOptions{Seed: seed})).EffectiveDiameter())
}

func backlinks(t trial) string {
	first := must(must(must(graph.Backlinks(t.ctx, t.pairs())).Top(t.ctx, shown)).Collect(t.ctx))[0]
	return fmt.Sprintf("%s has %d sources", first.Target, len(first.Sources))
}
