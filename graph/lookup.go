package graph

import (
	"slices"
	"sort"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

// driverNodes is the most nodes whose values the driver of a cluster holds.
var driverNodes = threshold.Size{Normal: 1 << 21, Tiny: 16}

// partitions reports whether so many bytes for each node are too much for the driver, and have to be a dataset.
func (g *numberedGraph) partitions(bytesPerNode int) bool {
	_, onCluster := g.session.Engine().(engine.Cluster)
	return onCluster && g.nodes > driverNodes.Get() || int64(g.nodes)*int64(bytesPerNode) > g.session.Memory()
}

// A lookup is some nodes, rising, that a partition asks about. The answer has a value for each.
type lookup[V any] struct {
	partition int
	nodes     []uint32
	values    []V
}

// lookUp is a join by node that moves only what is asked for. Each partition of wanted has one list of nodes, which
// must rise, and gets their values. Partition p of holders has the records that give those of the size nodes from p × size.
func lookUp[H, V any](wanted mr.Flow[[]uint32], holders mr.Flow[H], size int, value func(held []H, node uint32) V) mr.Flow[lookup[V]] {
	asked := mr.Shuffle(wanted, holders.Partitions(), func(t *mr.Task, in mr.In[[]uint32], out *mr.Shuffler[lookup[V]]) error {
		for nodes := range in.Borrowed() {
			for len(nodes) > 0 {
				holder := int(nodes[0]) / size
				n := sort.Search(len(nodes), func(i int) bool { return int(nodes[i])/size > holder })
				out.Emit(holder, lookup[V]{partition: t.Partition(), nodes: nodes[:n]})
				nodes = nodes[n:]
			}
		}
		return nil
	})
	answered := mr.Zip(holders, asked, func(_ *mr.Task, holder mr.In[H], asked mr.In[lookup[V]], out *mr.Out[lookup[V]]) error {
		held := holder.AppendTo(nil)
		var values []V
		for l := range asked.Borrowed() {
			values = slices.Grow(values[:0], len(l.nodes))
			for _, node := range l.nodes {
				values = append(values, value(held, node))
			}
			out.Emit(lookup[V]{l.partition, l.nodes, values})
		}
		return nil
	})
	return mr.Partition(answered, wanted.Partitions(), func(l *lookup[V]) int { return l.partition })
}

// joinAnswers returns all that lookUp gave to a partition.
func joinAnswers[V any](answers mr.In[lookup[V]]) (all lookup[V]) {
	for l := range answers.Records() {
		all.nodes = append(all.nodes, l.nodes...)
		all.values = append(all.values, l.values...)
	}
	return all
}

// of returns the value of a node that was asked about.
func (l *lookup[V]) of(node uint32) V {
	i, _ := slices.BinarySearch(l.nodes, node)
	return l.values[i]
}

// lookUpNames is lookUp for the ids of nodes below n. Unlike a broadcast, it has no process hold them all.
func lookUpNames(wanted mr.Flow[[]uint32], words mr.Flow[dictionary.Words], n int) mr.Flow[lookup[string]] {
	size := partitionNodes.Get()
	holders := mr.Shuffle(words, max(1, (n+size-1)/size), func(_ *mr.Task, in mr.In[dictionary.Words], out *mr.Shuffler[dictionary.Words]) error {
		for run := range in.Borrowed() {
			for holder := int(run.First) / size; holder*size < min(int(run.First)+run.Len(), n); holder++ {
				out.Emit(holder, run)
			}
		}
		return nil
	})
	return lookUp(wanted, holders, size, func(runs []dictionary.Words, node uint32) string {
		run := &runs[sort.Search(len(runs), func(i int) bool { return runs[i].First > node })-1]
		return run.At(int(node - run.First))
	})
}

// appendNodes appends the n nodes from first on.
func appendNodes(nodes []uint32, first, n int) []uint32 {
	nodes = slices.Grow(nodes, n)
	for i := range n {
		nodes = append(nodes, uint32(first+i))
	}
	return nodes
}
