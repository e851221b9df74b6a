package mr

import (
	"context"
	"fmt"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/mr/engine"
)

// An origin says how a dataset is made: by a job from other datasets, or by reading what an engine holds.
type origin struct {
	job    string
	params []byte
	inputs []*origin
	flow   erased
	sizes  []int64 // of the partitions, if they are held
}

// A program is what another process needs to run the tasks of a stage.
type program struct {
	origins []encodedOrigin // each after its inputs
	stage   int
	role    role
}

type encodedOrigin struct {
	job        string
	params     []byte
	inputs     []int
	stored     engine.ID
	partitions int
}

func encodeProgram(root *origin, stage int, r role) []byte {
	p := program{stage: stage, role: r}
	numbers := map[*origin]int{}
	var add func(o *origin) int
	add = func(o *origin) int {
		if number, ok := numbers[o]; ok {
			return number
		}
		n := o.flow.planned()
		encoded := encodedOrigin{job: o.job, params: o.params, stored: n.stored, partitions: n.partitions}
		for _, input := range o.inputs {
			encoded.inputs = append(encoded.inputs, add(input))
		}
		numbers[o] = len(p.origins)
		p.origins = append(p.origins, encoded)
		return numbers[o]
	}
	add(root)
	c, _ := codec.For[program]()
	return codec.Append(c, nil, p)
}

// runProgram runs one task of the stage that the driver encoded.
func runProgram(ctx context.Context, encoded []byte, host engine.Host) (engine.Counters, error) {
	c, _ := codec.For[program]()
	p := codec.Own(c, encoded)[0]
	flows := make([]erased, len(p.origins))
	for i, o := range p.origins {
		if o.stored != 0 {
			flows[i] = storedNode(o.stored, o.partitions)
			continue
		}
		build, ok := registry.Load(o.job)
		if !ok {
			return engine.Counters{}, fmt.Errorf("job %s is unknown to the task's process: define it in a package variable", o.job)
		}
		inputs := make([]erased, len(o.inputs))
		for j, input := range o.inputs {
			inputs[j] = flows[input]
		}
		flows[i] = build.(builder)(slices.Clone(o.params), inputs)
	}
	stages, err := planStages(flows[len(flows)-1].planned())
	if err != nil {
		return engine.Counters{}, err
	}
	return stages[p.stage].as(p.role).run(ctx, host)
}
