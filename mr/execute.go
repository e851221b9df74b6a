package mr

import (
	"context"
	"errors"
	"time"

	"github.com/quarry/quarry/mr/engine"
)

// An execution runs a dataset's stages in turn, and releases each one's output after its last reader.
type execution struct {
	session *Session
	origin  *origin
	stages  []*stage
	outputs map[*node]engine.ID
	readers map[*node]int
}

// An action is what is done with the last stage.
type action func(*engine.Stage) (engine.Counters, error)

func (s *Session) plan(o *origin) (*execution, error) {
	if o == nil {
		return nil, errors.New("the dataset was never made")
	}
	stages, err := planStages(o.flow.planned())
	for _, stage := range stages {
		stage.spoilsLoans = s.spoilsLoans()
	}
	return &execution{s, o, stages, map[*node]engine.ID{}, map[*node]int{}}, err
}

// run runs the stages up to the given one, whose output goes to finish.
func (e *execution) run(ctx context.Context, last int, finish action) error {
	defer e.release()
	if err := e.runBefore(ctx, last); err != nil {
		return err
	}
	return e.runStage(last, asPlanned, finish)
}

func (e *execution) release() {
	for _, id := range e.outputs {
		e.session.engine.Release(id)
	}
}

// runBefore runs the stages before the given one, and keeps what it reads.
func (e *execution) runBefore(ctx context.Context, last int) error {
	for _, s := range e.stages[:last+1] {
		for _, input := range s.inputs {
			e.readers[input.from]++
			if input.from.consumed {
				e.outputs[input.from] = input.from.stored
			}
		}
	}
	for i, s := range e.stages[:last] {
		if err := e.runStage(i, asPlanned, e.keep(ctx, s.end, s.end.partitions)); err != nil {
			return err
		}
	}
	return nil
}

// collect passes the last stage's blocks to the driver.
func (e *execution) collect(ctx context.Context, each func(block []byte) error) error {
	return e.run(ctx, len(e.stages)-1, func(stage *engine.Stage) (engine.Counters, error) {
		return e.session.engine.Collect(ctx, stage, each)
	})
}

func (e *execution) keep(ctx context.Context, n *node, partitions int) action {
	return func(stage *engine.Stage) (counters engine.Counters, err error) {
		var id engine.ID
		if n.shuffles {
			id, counters, err = e.session.engine.Shuffle(ctx, stage, partitions)
		} else {
			id, counters, err = e.session.engine.Cache(ctx, stage)
		}
		if err == nil {
			e.outputs[n] = id
		}
		return counters, err
	}
}

func (e *execution) runStage(number int, r role, do action) error {
	s := e.stages[number].as(r)
	described := &engine.Stage{
		Name:       s.name,
		Partitions: s.partitions,
		Broadcasts: s.broadcasts,
		Merges:     s.end.merges,
		InOrder:    s.inOrder,
		Reads:      s.reads,
		Run:        s.run,
		Program:    func() []byte { return encodeProgram(e.origin, number, r) },
		Done:       e.session.beginStage(s.name, s.partitions),
	}
	for _, input := range s.inputs {
		described.Inputs = append(described.Inputs, max(input.from.stored, e.outputs[input.from]))
	}
	start := time.Now()
	counters, err := do(described)
	if err != nil {
		return err
	}
	e.session.record(s.name, time.Since(start), counters)
	e.session.addCounts(s, counters.Named)
	for _, input := range s.inputs {
		e.readers[input.from]--
		if id, made := e.outputs[input.from]; made && e.readers[input.from] == 0 {
			e.session.engine.Release(id)
			delete(e.outputs, input.from)
		}
	}
	return nil
}
