package graph

import (
	"context"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Table gives the first n of [PageRankResult.Top] as node and rank.
func (r *PageRankResult) Table(ctx context.Context, n int) (table.Result, error) {
	ranks, err := r.Top(ctx, n)
	if err != nil {
		return table.Result{}, err
	}
	fields := []table.Field{{Name: "node", Kind: table.Text}, {Name: "rank", Kind: table.Float}}
	return table.Result{Fields: fields, Batches: rankRows.Apply(ranks, mr.None{})}, nil
}

var rankRows = mr.Define("pagerank.rows", func(_ mr.None, ranks mr.Flow[Rank]) mr.Flow[table.Batch] {
	return table.Tabulate(ranks, func(_ *mr.Task, rank Rank, row *table.Row) { row.Text(rank.Node).Float(rank.Rank) })
})

// Table gives the first n of [ComponentsResult.Members] as node and component.
func (p *ComponentsResult) Table(ctx context.Context, n int) (table.Result, error) {
	members, err := p.Members(ctx, n)
	if err != nil {
		return table.Result{}, err
	}
	fields := []table.Field{{Name: "node", Kind: table.Text}, {Name: "component", Kind: table.Text}}
	return table.Result{Fields: fields, Batches: memberRows.Apply(members, mr.None{})}, nil
}

var memberRows = mr.Define("components.rows", func(_ mr.None, members mr.Flow[Member]) mr.Flow[table.Batch] {
	return table.Tabulate(members, func(_ *mr.Task, m Member, row *table.Row) { row.Text(m.Node).Text(m.Component) })
})

// Table gives the first n of [BacklinksResult.Top] as target, count and sources.
func (r *BacklinksResult) Table(ctx context.Context, n int) (table.Result, error) {
	mostLinked, err := r.Top(ctx, n)
	if err != nil {
		return table.Result{}, err
	}
	fields := []table.Field{{Name: "target", Kind: table.Text}, {Name: "count", Kind: table.Int}, {Name: "sources", Kind: table.TextList}}
	return table.Result{Fields: fields, Batches: backlinkRows.Apply(mostLinked, mr.None{})}, nil
}

var backlinkRows = mr.Define("backlinks.rows", func(_ mr.None, links mr.Flow[Backlink]) mr.Flow[table.Batch] {
	return table.Tabulate(links, func(_ *mr.Task, b Backlink, row *table.Row) {
		row.Text(b.Target).Int(int64(len(b.Sources))).List(b.Sources)
	})
})

// Table gives the counts as degree, in and out.
func (r *DegreesResult) Table(session *mr.Session) table.Result {
	fields := []table.Field{{Name: "degree", Kind: table.Int}, {Name: "in", Kind: table.Int}, {Name: "out", Kind: table.Int}}
	return table.NewResult(session, fields, len(r.Counts), func(i int, row *table.Row) {
		row.Int(r.Counts[i].Degree).Int(r.Counts[i].In).Int(r.Counts[i].Out)
	})
}

// Table gives the counts as hops and pairs.
func (p *DiameterResult) Table(session *mr.Session) table.Result {
	fields := []table.Field{{Name: "hops", Kind: table.Int}, {Name: "pairs", Kind: table.Int}}
	return table.NewResult(session, fields, len(p.Pairs), func(hops int, row *table.Row) {
		row.Int(int64(hops)).Int(p.Pairs[hops])
	})
}
