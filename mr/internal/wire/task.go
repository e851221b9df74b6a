package wire

import (
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr/engine"
)

// The environment of a task process.
const (
	ProtocolVariable = "QUARRY_TASK_PROTOCOL" // the driver's Protocol; being set makes the process a task process
	MemoryVariable   = "QUARRY_TASK_MEMORY"   // the bytes for each task that runs at once
	ScratchVariable  = "QUARRY_TASK_SCRATCH"  // the folder for scratch files
)

// TaskEnvironment returns the variables that a driver sets for its task processes.
func TaskEnvironment(memory int64) []string {
	return []string{
		ProtocolVariable + "=" + Protocol,
		MemoryVariable + "=" + strconv.FormatInt(memory, 10),
		kernel.Variable + "=" + kernel.Level().String(),
	}
}

// TaskFootprint returns the most memory that a task process takes for each running task,
// given the budget. Below this floor, the program and a task's buffers would not fit.
func TaskFootprint(memory int64) int64 { return max(memory, 192<<20) }

// A Spec describes the tasks of a stage. Hosts pass it on unread.
type Spec struct {
	Program    []byte
	Partitions int
	// Tasks holds the partitions of each task.
	Tasks  []engine.Range
	Merges bool
	// Inputs holds an ID for each input that is worth keeping for later tasks, and 0 for the others.
	Inputs []engine.ID
	// Readers holds the partitions of each task that will read a shuffle. Other output is for the task's own number.
	Readers []engine.Range
	// Broadcasts holds, for each that a task may ask for, where the bytes of each of its writers start, and where
	// the last one's end. A block's address has its writer as From, and its offset in that writer's bytes as Sequence.
	Broadcasts map[engine.ID][]int64
	// Broadcasting asks for output with such addresses.
	Broadcasting bool
	// KeepAs is the ID under which later tasks will ask for the output, or 0.
	KeepAs engine.ID
	// Files asks for bare blocks under their partition's number, instead of batches.
	Files bool
}

// Encode returns the bytes of a Spec or of counters.
func Encode[T Spec | engine.Counters](value T) []byte {
	c, _ := codec.For[T]() // Both types can travel.
	return codec.Append(c, nil, value)
}

// Decode is the inverse of Encode.
func Decode[T Spec | engine.Counters](encoded []byte) T {
	c, _ := codec.For[T]()
	return codec.Own(c, slices.Clone(encoded))[0]
}
