package mr

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr/engine"
)

var (
	// driverSums is how many large partial sums the driver takes from a cluster, however many tasks made them.
	driverSums = threshold.Size{Normal: 8, Tiny: 2}
	// largeSumBytes is the size from which a partial sum is worth another stage.
	largeSumBytes = threshold.Size{Normal: 16 << 10, Tiny: 1}
)

// partialSums is what the driver needs to have an aggregation's partial sums merged on their way to it.
type partialSums struct {
	// zeroBytes returns the encoded size of the sum of nothing.
	zeroBytes func() int
	// merge is a task that merges the partial sums in its partitions, and sends on the results.
	merge func(t *Task)
}

// A role is the way in which a stage runs. The driver chooses it, so a plan does not depend on the engine.
type role int

const (
	asPlanned role = iota
	// toSubtrees sends each partial sum to the partition of the subtree that it lies in.
	toSubtrees
	// mergingSubtrees merges what toSubtrees has sent.
	mergingSubtrees
)

// as returns the stage in a role.
func (s *stage) as(r role) *stage {
	if r == asPlanned {
		return s
	}
	subtrees := engine.Range{End: s.partitions}.Subtrees(driverSums.Get())
	if r == toSubtrees {
		sending := *s
		sending.subtrees = subtrees
		return &sending
	}
	end := &node{name: s.name, partitions: 1, write: s.end.sums.merge, shuffles: true, merges: true}
	return &stage{name: s.name + "/merge", end: end, partitions: len(subtrees), inputs: []*link{{s.end}}}
}

// subtreeOf returns where to send the partial sum that starts at a partition.
func (s *stage) subtreeOf(partition int) int {
	return max(0, slices.IndexFunc(s.subtrees, func(r engine.Range) bool { return partition < r.End }))
}

// gather has the driver do the work of the last stage, which merges partial sums, on the blocks of the one before.
// Large sums from many tasks first meet in a few subtrees of the same tree, so the total has the same bits.
func (e *execution) gather(ctx context.Context, merge func(t *Task, blocks func(each func([]byte)))) error {
	number := len(e.stages) - 2
	summing := e.stages[number]
	t := newTask(ctx, nil, e.stages[number+1])
	receive := func(stage *engine.Stage) (counters engine.Counters, err error) {
		largest := 0
		blocks := func(each func([]byte)) {
			counters, err = e.session.engine.Collect(ctx, stage, func(block []byte) error {
				largest = max(largest, len(block))
				return t.guard(func() { each(block) })
			})
			t.Fail(err)
		}
		err = t.guard(func() { merge(t, blocks) })
		e.session.sumBytes.Store(summing.name, largest)
		return counters, err
	}
	var early bool
	if err := t.guard(func() { early = e.mergesEarly(t, summing) }); err != nil {
		return err
	}
	defer e.release()
	if err := e.runBefore(ctx, number); err != nil {
		return err
	}
	if !early {
		return e.runStage(number, asPlanned, receive)
	}
	err := e.runStage(number, toSubtrees, e.keep(ctx, summing.end, summing.as(mergingSubtrees).partitions))
	if err != nil {
		return err
	}
	return e.runStage(number, mergingSubtrees, receive)
}

// mergesEarly reports whether a stage's partial sums are many and large. A sum may grow from an empty zero,
// so it is also taken to be as large as in the stage's last run or, at first, as the model in the job's parameters.
func (e *execution) mergesEarly(t *Task, summing *stage) bool {
	cluster, ok := e.session.engine.(engine.Cluster)
	if !ok {
		return false
	}
	tasks, err := cluster.Tasks(t.ctx, summing.partitions)
	t.Fail(err)
	if tasks <= driverSums.Get() {
		return false
	}
	expected := len(e.origin.params)
	if last, ran := e.session.sumBytes.Load(summing.name); ran {
		expected = last.(int)
	}
	return expected >= largeSumBytes.Get() || summing.end.sums.zeroBytes() >= largeSumBytes.Get()
}
