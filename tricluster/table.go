package tricluster

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Tricluster is a box with its sets spelt out.
type Tricluster struct {
	// Sets holds each column's members, in the order of [table.CompareIDs].
	Sets [][]string
	// Covered is the number of tuples inside, and Density their share of the volume.
	// Both are 0 if density was skipped.
	Covered int64
	Density float64
	// Generators is the number of tuples that generate it.
	Generators int64
	// Generating holds those tuples, in order, if [Options.Generators] is set.
	Generating [][]string
}

// Volume returns the product of the sets' sizes.
func (c Tricluster) Volume() *big.Int {
	sizes := make([]uint32, len(c.Sets))
	for axis, set := range c.Sets {
		sizes[axis] = uint32(len(set))
	}
	return exactVolume(sizes)
}

// List returns the first top triclusters, or all if top is negative, in the order of [Result.Table].
func (r *Result) List(ctx context.Context, top int) ([]Tricluster, error) {
	rows, legend, err := r.list(ctx, top)
	if err != nil {
		return nil, err
	}
	return listJob.Apply(rows, legend).Collect(ctx)
}

var listJob = mr.Define("tricluster.list", func(l legend, in mr.Flow[row]) mr.Flow[Tricluster] {
	return mr.MapBlocks(in, func(t *mr.Task, rows []row, out *mr.Out[Tricluster]) error {
		s := l.speller(t)
		for _, r := range rows {
			c := Tricluster{Covered: int64(*r.box.covered()), Density: r.box.density(), Generators: int64(*r.box.generators())}
			for axis, id := range r.box.sets() {
				c.Sets = append(c.Sets, slices.Clone(s.set(axis, id)))
			}
			for tuple := range slices.Chunk(r.generating, len(c.Sets)) {
				names := make([]string, len(tuple))
				for axis, id := range tuple {
					names[axis] = s.names[axis].Name(id)
				}
				c.Generating = append(c.Generating, names)
			}
			out.Emit(c)
		}
		return nil
	})
})

// A Listing is triclusters as a table, whose sets are spelt out only as it is written.
type Listing struct {
	table.Result
	// Bytes is about how long the table is as text. It is 0 for a short one.
	Bytes int64
}

// Table returns the first top triclusters, or all if top is negative. They come by covered
// times density, falling, or by volume if density was skipped; ties go by the least generating tuple.
func (r *Result) Table(ctx context.Context, top int) (Listing, error) {
	rows, legend, err := r.list(ctx, top)
	if err != nil {
		return Listing{}, err
	}
	p := r.tabulating(legend)
	listing := Listing{Result: table.Result{Fields: p.fields(), Batches: tableJob.Apply(rows, p)}}
	if r.Count > fewRows && (top < 0 || top > fewRows) {
		listing.Bytes, err = estimateJob.Apply(rows, legend).One(ctx)
	}
	return listing, err
}

type tabulating struct {
	legend
	density, generating, hugeVolume bool
	// numbers, if set, stand in for the sets.
	numbers *numbering
}

func (r *Result) tabulating(l legend) tabulating {
	return tabulating{legend: l, density: !r.options.SkipDensity, generating: r.options.Generators, hugeVolume: r.tally.hugeVolume}
}

// setName returns the name of the result's column for an axis.
func setName(axis, arity int) string {
	if arity == 3 {
		return [...]string{"extent", "intent", "modus"}[axis]
	}
	return fmt.Sprint("set", axis+1)
}

func (p *tabulating) fields() (fields []table.Field) {
	add := func(name string, kind table.Kind) { fields = append(fields, table.Field{Name: name, Kind: kind}) }
	setKind, volumeKind := table.TextList, table.Int
	if p.numbers != nil {
		setKind = table.Int
	}
	if p.hugeVolume {
		volumeKind = table.Text
	}
	for axis := range p.names {
		add(setName(axis, len(p.names)), setKind)
	}
	if p.density {
		add("density", table.Float)
		add("covered", table.Int)
	}
	add("volume", volumeKind)
	if add("generators", table.Int); p.generating {
		for axis := range p.names {
			add("generating_"+setName(axis, len(p.names)), table.TextList)
		}
	}
	return fields
}

var tableJob = mr.Define("tricluster.table", func(p tabulating, in mr.Flow[row]) mr.Flow[table.Batch] {
	return table.Tabulate(in, func(t *mr.Task, r row, cells *table.Row) {
		s, b := p.speller(t), r.box
		if p.numbers != nil {
			numbers := p.numbers.numberer(t)
			for axis, id := range b.sets() {
				cells.Int(numbers.of(setKey(axis, id)))
			}
		} else {
			for axis, id := range b.sets() {
				cells.List(s.set(axis, id))
			}
		}
		if p.density {
			cells.Float(b.density()).Int(int64(*b.covered()))
		}
		if p.hugeVolume {
			cells.Text(exactVolume(b.sizes()).String())
		} else {
			cells.Int(int64(volumeOf(b.sizes())))
		}
		if cells.Int(int64(*b.generators())); p.generating {
			for axis := range b.arity() {
				cells.List(s.column(axis, r.generating))
			}
		}
	})
})

// estimateJob takes a set's names to be as long as one of them, which changes from row to row.
var estimateJob = mr.Define("tricluster.estimate", func(l legend, in mr.Flow[row]) mr.Flow[int64] {
	const numberBytes, quotesAndComma = 28, 3
	return total(in, func(t *mr.Task, r row) int64 {
		s, bytes := l.speller(t), numberBytes
		for axis, id := range r.box.sets() {
			members := membersOf(s.sets[axis], id, &s.room)
			name := s.names[axis].Name(members[hashing.Bucket(hashOf(r.box.least()), len(members))])
			bytes += (len(members) + len(r.generating)/r.box.arity()) * (len(name) + quotesAndComma)
		}
		return int64(bytes)
	})
})
