package listing

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/lookup"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// Columns says what a table has beside the sets, the volume and the number of generators.
type Columns struct {
	Density, Generating bool
	// HugeVolume makes the volume text, since some do not fit in an int64.
	HugeVolume bool
}

// Table returns the rows as a table, whose sets are named only as it is written.
func (l *Listing) Table(columns Columns) table.Result {
	return l.tabulate(tableParams{Legend: l.Legend, Columns: columns})
}

func (l *Listing) tabulate(p tableParams) table.Result {
	return table.Result{Fields: p.fields(), Batches: tableJob.Apply(l.Rows, p)}
}

type tableParams struct {
	Legend
	Columns
	// numbers, if set, stand in for the sets.
	numbers *setNumbers
}

// SetName returns the name of the result's column for an axis.
func SetName(axis, arity int) string {
	if arity == 3 {
		return [...]string{"extent", "intent", "modus"}[axis]
	}
	return fmt.Sprint("set", axis+1)
}

func (p *tableParams) fields() (fields []table.Field) {
	add := func(name string, kind table.Kind) { fields = append(fields, table.Field{Name: name, Kind: kind}) }
	setKind, volumeKind := table.TextList, table.Int
	if p.numbers != nil {
		setKind = table.Int
	}
	if p.HugeVolume {
		volumeKind = table.Text
	}
	for axis := range p.names {
		add(SetName(axis, len(p.names)), setKind)
	}
	if p.Density {
		add("density", table.Float)
		add("covered", table.Int)
	}
	add("volume", volumeKind)
	add("generators", table.Int)
	if p.Generating {
		for axis := range p.names {
			add("generating_"+SetName(axis, len(p.names)), table.TextList)
		}
	}
	if p.Values != nil {
		add("mean", table.Float)
		add("variance", table.Float)
	}
	return fields
}

var tableJob = mr.Define("tricluster.table", func(p tableParams, in mr.Flow[Row]) mr.Flow[table.Batch] {
	return table.Tabulate(in, func(t *mr.Task, r Row, cells *table.Row) {
		decoder, b := p.Decoder(t), r.Box
		if p.numbers != nil {
			numbers := p.numbers.index(t)
			for axis, id := range b.Sets() {
				cells.Int(numbers.of(setstore.Key(axis, id)))
			}
		} else {
			for axis, id := range b.Sets() {
				cells.List(decoder.Set(axis, id))
			}
		}
		if p.Density {
			cells.Float(b.Density()).Int(int64(b.Covered()))
		}
		if p.HugeVolume {
			cells.Text(box.ExactVolume(b.Sizes()).String())
		} else {
			cells.Int(int64(box.Volume(b.Sizes())))
		}
		cells.Int(int64(b.Generators()))
		if p.Generating {
			for axis := range b.Arity() {
				cells.List(decoder.column(axis, r.Generating))
			}
		}
		if p.Values != nil {
			cells.Float(decoder.Moments(b))
		}
	})
})

// EstimateBytes returns about how long the table is as text, or 0 if it is short. There are count boxes in all.
func (l *Listing) EstimateBytes(ctx context.Context, count int64) (int64, error) {
	if l.short || count <= int64(fewRows.Get()) {
		return 0, nil
	}
	return estimateJob.Apply(l.Rows, l.Legend).One(ctx)
}

// estimateJob takes all of a set's names to be as long as one of them, which a hash of the row picks.
var estimateJob = mr.Define("tricluster.estimate", func(l Legend, in mr.Flow[Row]) mr.Flow[int64] {
	const numberBytes, quotesAndComma = 28, 3
	return box.Sum(in, func(t *mr.Task, r Row) int64 {
		decoder := l.Decoder(t)
		bytes := numberBytes
		for axis, id := range r.Box.Sets() {
			members := decoder.members(axis, id)
			name := decoder.names[axis].Name(members[hashing.Bucket(lookup.Hash(r.Box.LeastGenerator()), len(members))])
			bytes += (len(members) + len(r.Generating)/r.Box.Arity()) * (len(name) + quotesAndComma)
		}
		return int64(bytes)
	})
})
