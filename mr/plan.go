package mr

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/mr/engine"
)

// A stage is the steps between what was kept by earlier stages and one node whose records are kept.
type stage struct {
	name       string
	end        *node
	partitions int
	inputs     []*link
	broadcasts []engine.ID
	// steps holds the whole plan, in the same order in every process.
	steps       []*node
	spoilsLoans bool
	inOrder     bool
	reads       func(partition int) []engine.FileRange
	// subtrees is set in the role toSubtrees.
	subtrees []engine.Range
}

func (s *stage) run(ctx context.Context, host engine.Host) (engine.Counters, error) {
	t := newTask(ctx, host, s)
	err := t.guard(func() { s.end.write(t) })
	t.counters.Named = t.namedCounts()
	return t.counters, err
}

type planner struct {
	root       *node
	uses       map[*node]int
	order      []*node // each after its inputs
	broadcasts []engine.ID
}

// planStages cuts a plan at each shuffle and at each flow that is used twice. A stage follows those that it reads.
func planStages(root *node) ([]*stage, error) {
	if root.stored != 0 {
		root = copyOf(root)
	}
	p := planner{root: root, uses: map[*node]int{}}
	p.visit(root)
	var stages []*stage
	names := map[string]int{}
	for _, n := range p.order {
		if err := p.check(n); err != nil {
			return nil, err
		}
		if n.stored != 0 || !p.kept(n) {
			continue
		}
		s := &stage{name: n.name, end: n, partitions: n.partitions, broadcasts: p.broadcasts, steps: p.order}
		if n.shuffles {
			s.partitions = n.inputs[0].from.partitions
		}
		names[n.name]++
		if names[n.name] > 1 {
			s.name = fmt.Sprintf("%s/%d", n.name, names[n.name])
		}
		p.findInputs(s, n)
		stages = append(stages, s)
	}
	return stages, nil
}

func (p *planner) visit(n *node) {
	p.uses[n]++
	if p.uses[n] > 1 {
		return
	}
	for _, input := range n.inputs {
		p.visit(input.from)
	}
	p.order = append(p.order, n)
	p.broadcasts = append(p.broadcasts, n.broadcasts...)
}

func (p *planner) kept(n *node) bool {
	return n == p.root || n.stored != 0 || n.shuffles || p.uses[n] > 1
}

func (p *planner) check(n *node) error {
	err := n.err
	switch {
	case err != nil:
	case n.partitions < 1:
		err = fmt.Errorf("a shuffle cannot have %d partitions", n.partitions)
	case p.kept(n):
		err = n.cannotTravel
	}
	if err == nil || n.name == "" {
		return err
	}
	return fmt.Errorf("job %s: %w", n.name, err)
}

func (p *planner) findInputs(s *stage, n *node) {
	s.inOrder = s.inOrder || n.inOrder
	for _, input := range n.inputs {
		if p.kept(input.from) {
			s.inputs = append(s.inputs, input)
		} else {
			p.findInputs(s, input.from)
		}
	}
	if n.reads != nil {
		s.reads = n.reads
	}
}
