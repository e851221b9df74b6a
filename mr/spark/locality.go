package spark

import (
	"strings"

	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/internal/wire"
)

// locatedRanges bounds the files that are looked up for a task. With more, no host is likely to hold much of its input.
const locatedRanges = 16

// place tells the bridge what each task will read from URIs.
func (r *run) place(conn *wire.Conn) error {
	if r.stage.Reads == nil || len(r.stage.Inputs) > 0 {
		return nil
	}
	for task, partitions := range r.spec.Tasks {
		ranges := remoteRanges(r.stage.Reads, partitions)
		if len(ranges) == 0 || len(ranges) > locatedRanges {
			continue
		}
		numbers, paths := []int64{int64(r.id), int64(task)}, []string{}
		for _, part := range ranges {
			numbers, paths = append(numbers, part.Start, part.End), append(paths, part.Path)
		}
		if err := conn.Send(wire.PlaceTask, []byte(strings.Join(paths, "\x00")), numbers...); err != nil {
			return err
		}
		if _, err := conn.Receive(); err != nil {
			return err
		}
	}
	return nil
}

// remoteRanges returns what some partitions read from URIs, with neighbours in one file joined.
func remoteRanges(reads func(partition int) []engine.FileRange, partitions engine.Range) (ranges []engine.FileRange) {
	for partition := partitions.Start; partition < partitions.End && len(ranges) <= locatedRanges; partition++ {
		for _, part := range reads(partition) {
			if last := len(ranges) - 1; last >= 0 && ranges[last].Path == part.Path {
				ranges[last].End = max(ranges[last].End, part.End)
			} else if engine.IsURI(part.Path) {
				ranges = append(ranges, part)
			}
		}
	}
	return ranges
}
