package mr

import (
	"math"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/threshold"
)

// runBytes is how much a sorter holds, index included, before it writes a sorted run to the store.
var runBytes = threshold.Size{Normal: 20 << 20, Tiny: 512}

const (
	indexBytes = 32
	sortBatch  = 512
	leastBatch = 32 // Under a low limit, small batches find a cutoff soon.
	noLimit    = math.MaxInt
)

type rank = radix.Item[uint32]

// A sorter puts one partition in a stable order, in bounded memory. It can be used again.
type sorter[T any] struct {
	task  *Task
	codec codec.Codec[T]
	order Order[T]
	limit int

	records []T
	arena   codec.Arena
	held    int
	ranks   []rank
	scratch []rank
	// cutoff is the last of the best limit records so far. Only one that sorts before it is kept.
	cutoff    []T
	cutoffKey uint64

	runs  sortedRuns[T]
	given int
	batch []T
}

// sort reads the input, after which next returns its first limit records in order.
func (s *sorter[T]) sort(in In[T], limit int, order Order[T]) {
	s.task, s.codec, s.order, s.limit = in.task, in.edge.codec, order.complete(), limit
	s.task.Fail(in.edge.from.cannotTravel)
	s.records, s.held, s.cutoff, s.given = s.records[:0], 0, nil, 0
	s.runs = newSortedRuns(s.task, s.codec, s.order)
	s.arena = codec.Arena{}
	keep := codec.Keep[T]
	if limit == noLimit {
		keep = keeperFor(in)
	}
	in.edge.each(s.task, func(block []T) {
		for batch := range slices.Chunk(block, min(max(limit, leastBatch), sortBatch)) {
			s.add(keep, batch)
			if len(s.records)/2 > s.limit && s.limit > 0 {
				s.prune()
			}
		}
	})
	if !s.runs.written() {
		s.rank()
		return
	}
	s.spill()
	s.runs.startMerge()
}

func (s *sorter[T]) add(keep keeper[T], batch []T) {
	if s.cutoff != nil {
		s.batch = s.batch[:0]
		for i := range batch {
			if s.order.compare(s.order.Key(&batch[i]), s.cutoffKey, &batch[i], &s.cutoff[0]) < 0 {
				s.batch = append(s.batch, batch[i])
			}
		}
		batch = s.batch
	}
	var size int
	s.records, size = keep(s.codec, &s.arena, codec.Doubled(s.records, len(batch)), batch...)
	s.held += size + indexBytes*len(batch)
	if s.held >= runBytes.Get() {
		s.spill()
	}
}

// prune keeps only the records that can still be among the first.
func (s *sorter[T]) prune() {
	s.rank()
	best := make([]T, len(s.ranks))
	for i, r := range s.ranks {
		best[i] = s.records[r.Value]
	}
	s.records, s.held = codec.Keep(s.codec, &s.arena, s.records[:0], best...)
	s.cutoff, s.cutoffKey = best[len(best)-1:], s.ranks[len(best)-1].Key
}

// rank sorts an index of the held records, and cuts it to the limit.
func (s *sorter[T]) rank() {
	records := s.records
	s.ranks, s.scratch = codec.Resized(s.ranks[:0], len(records)), codec.Resized(s.scratch[:0], len(records))
	for i := range records {
		s.ranks[i] = rank{Key: s.order.Key(&records[i]), Value: uint32(i)}
	}
	radix.Sort(s.ranks, s.scratch)
	if compare := s.order.Compare; compare != nil {
		byRecord := func(a, b rank) int {
			if c := compare(&records[a.Value], &records[b.Value]); c != 0 {
				return c
			}
			return int(a.Value) - int(b.Value)
		}
		end := min(len(s.ranks), s.limit)
		for end > 0 && end < len(s.ranks) && s.ranks[end].Key == s.ranks[end-1].Key {
			end++ // Any of a tie that crosses the limit may belong before it.
		}
		for tie := range radix.Ties(s.ranks[:end]) {
			slices.SortFunc(tie, byRecord)
		}
	}
	s.ranks = s.ranks[:min(len(s.ranks), s.limit)]
}

func (s *sorter[T]) spill() {
	s.rank()
	unwritten := s.ranks
	s.runs.write(func() []T {
		ranks := unwritten[:min(sortBatch, len(unwritten))]
		unwritten = unwritten[len(ranks):]
		return s.gather(ranks)
	})
	clear(s.records)
	s.records, s.held = s.records[:0], 0
}

func (s *sorter[T]) gather(ranks []rank) []T {
	s.batch = s.batch[:0]
	for _, r := range ranks {
		s.batch = append(s.batch, s.records[r.Value])
	}
	return s.batch
}

// next returns more records, which last until the next call, or none at the end.
func (s *sorter[T]) next() (batch []T) {
	s.task.checkCancelled()
	if !s.runs.written() {
		batch = s.gather(s.ranks[s.given:min(s.given+sortBatch, len(s.ranks))])
	} else {
		s.batch = s.runs.appendNext(s.batch[:0], min(sortBatch, s.limit-s.given))
		batch = s.batch
	}
	s.given += len(batch)
	return batch
}

func (s *sorter[T]) release() {
	s.runs.release()
	if s.task != nil && s.codec.Borrows {
		clear(s.records)
	}
}
