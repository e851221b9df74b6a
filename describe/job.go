package describe

import (
	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A layout says where a block has each column that is described.
type layout struct {
	Sources []source
	// The sparse columns are numbered after the dense ones.
	Numbers, Sparse int
	Memory          int64
}

// A source is a column's place among a block's numbers and its text, or -1. If it has
// both, its values are told apart by their text.
type source struct {
	Name         string
	Number, Text int
}

// A summary is the sums of one column that depend on the order of its rows.
type summary struct {
	count, missing, unreadable int64
	sample                     sample
	least, most                float64
	moments                    moments.Moments
	frequent                   frequent
}

// job maps each block to its columns, and adds those up twice: into summaries, and into counters of
// distinct values. The summaries merge along the engine's fixed tree, and the counters give
// the same in any order, so even the estimates are the same on any number of workers.
var job = mr.Define("describe", func(p layout, blocks mr.Flow[table.Block]) mr.Flow[mr.Both[[]summary, counters]] {
	width := len(p.Sources)
	sampled := partitionLimit(sampleLimit(width), blocks.Partitions())
	return mr.AggregateBoth(byColumn(blocks, &p), mr.Aggregator[cells, []summary]{
		Zero: func() []summary { return make([]summary, width) },
		Add: func(t *mr.Task, sums *[]summary, block []cells) {
			for i := range block {
				(*sums)[block[i].column].add(&block[i], width, mr.Scratch[moments.Scratch](t))
				(*sums)[block[i].column].sample.add(block[i].numbers, t.Partition(), sampled)
			}
		},
		Merge: func(sums, later *[]summary) {
			for i := range *sums {
				(*sums)[i].merge(&(*later)[i])
				(*sums)[i].sample.merge(&(*later)[i].sample, sampleLimit(width))
			}
		},
	}, mr.Aggregator[cells, counters]{
		Exact: true,
		Zero:  func() counters { return newCounters(width) },
		Add: func(t *mr.Task, all *counters, block []cells) {
			for i := range block {
				c := &block[i]
				(*all)[c.column].add(c, mr.Scratch[counterScratch](t))
				if c.column == width-1 {
					all.limitMemory()
					t.Fail(all.fit(p.Memory))
				}
			}
		},
		Merge: func(all, later *counters) { all.merge(*later) },
	})
})

func (s *summary) add(c *cells, width int, scratch *moments.Scratch) {
	s.count += int64(c.count)
	s.missing += int64(c.missing)
	s.unreadable += int64(c.unreadable)
	s.frequent.add(c, width)
	s.addNumbers(c.numbers, scratch)
}

func (s *summary) addNumbers(values []float64, scratch *moments.Scratch) {
	if len(values) == 0 {
		return
	}
	least, most := values[0], values[0]
	for _, x := range values {
		// A new extreme is rare, so branches beat min and max, which also look for NaN.
		if x < least {
			least = x
		} else if x > most {
			most = x
		}
	}
	s.widenRange(least, most)
	s.moments.Add(values, moments.Options{Width: 1}, scratch)
}

// widenRange widens the range for values that have yet to join the moments.
func (s *summary) widenRange(least, most float64) {
	if s.moments.Count > 0 {
		least, most = min(least, s.least), max(most, s.most)
	}
	s.least, s.most = least, most
}

func (s *summary) merge(later *summary) {
	if later.moments.Count > 0 {
		s.widenRange(later.least, later.most)
	}
	s.count += later.count
	s.missing += later.missing
	s.unreadable += later.unreadable
	s.moments.Merge(&later.moments)
	s.frequent.merge(&later.frequent)
}
