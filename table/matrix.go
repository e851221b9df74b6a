package table

import (
	"strconv"

	"github.com/quarry/quarry/mr"
)

// DeclaredNodes returns the nodes 1 to n, as one text column, if the table is the entries of an
// n × n matrix. Such a graph has them all, even those without an edge. Otherwise it returns nil.
func (in *Input) DeclaredNodes() *Data {
	if in.input.Nodes == 0 {
		return nil
	}
	return &Data{Blocks: numberedNodesJob.Apply(in.input.Session, in.input.Nodes), Text: []string{"node"}}
}

var numberedNodesJob = mr.DefineSource("read.nodes", func(nodes int) mr.Flow[Block] {
	const perPartition = 64 << 10
	return mr.Generate((nodes+perPartition-1)/perPartition, func(t *mr.Task, out *mr.Out[Block]) error {
		before := t.Partition() * perPartition
		names := make([]string, min(perPartition, nodes-before))
		for i := range names {
			names[i] = strconv.Itoa(before + i + 1)
		}
		out.Emit(Block{Len: len(names), First: int64(before) + 1, Text: [][]string{names}})
		return nil
	})
})
