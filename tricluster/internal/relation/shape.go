package relation

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/rowlist"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

var (
	// BatchValues is about how many ids a step passes on in one record.
	BatchValues = threshold.Size{Normal: 16 << 10, Tiny: 24}
	// minPartitions gives small inputs several partitions in tests.
	minPartitions = threshold.Size{Normal: 1, Tiny: 3}
)

// ValueWidth is how many columns of a row hold a float64.
const ValueWidth = 2

// A Shape is what every job knows of the relation. Jobs call a column of the input an axis.
type Shape struct {
	// Sizes holds the number of distinct ids on each axis.
	Sizes []int
	// Partitions is the number of partitions of tuples. A shuffle by key has as many for each axis.
	Partitions int
	// PartitionTuples is the most tuples in one of them. Until repeats are dropped it is an estimate.
	PartitionTuples int
	// A tuple's number is partition<<PlaceBits + its place in that partition.
	PlaceBits uint
	// Valued is set if each tuple has a value.
	Valued bool

	budget int64
}

// NewShape returns the shape of about so many tuples, for a memory budget.
func NewShape(sizes []int, tuples, budget int64) Shape {
	partitions := max(mr.PartitionsFor(tuples*int64(16*(len(sizes)+1))), minPartitions.Get())
	return Shape{Sizes: sizes, Partitions: partitions, PartitionTuples: int(tuples / int64(partitions) * 17 / 16), budget: budget}
}

// Arity returns the number of axes.
func (s *Shape) Arity() int { return len(s.Sizes) }

// TupleWidth returns the length of a [Tuple].
func (s *Shape) TupleWidth() int {
	if s.Valued {
		return s.Arity() + ValueWidth
	}
	return s.Arity()
}

// TupleNumbers returns a bound above the number of every tuple.
func (s *Shape) TupleNumbers() int { return s.Partitions << s.PlaceBits }

// Locate returns where the tuple with a number is.
func (s *Shape) Locate(number uint32) (partition int, place uint32) {
	shift := s.PlaceBits % 64 // spares the check for a long shift
	return int(uint64(number) >> shift), number & uint32(uint64(1)<<shift-1)
}

// AxisPartitions returns the number of partitions in a shuffle by key: those of axis 0, then those of axis 1, and so on.
func (s *Shape) AxisPartitions() int { return s.Arity() * s.Partitions }

// AxisPartition returns the one of an axis's partitions that a hash belongs to.
func (s *Shape) AxisPartition(axis int, hash uint64) int {
	return axis*s.Partitions + hashing.Bucket(hash, s.Partitions)
}

// AxisOf returns the axis of a partition in a shuffle by key.
func (s *Shape) AxisOf(partition int) int { return partition / s.Partitions }

// KeyAxes returns all axes but one: those whose ids make the key of a prime set on that one.
// Axes with fewer ids come first, which gives the density index few and large nodes.
func (s *Shape) KeyAxes(axis int) []int {
	others := slices.Delete(rowlist.FirstColumns(s.Arity()), axis, axis+1)
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(s.Sizes[a], s.Sizes[b]) })
	return others
}

// Path returns an axis's key axes, and then the axis itself.
func (s *Shape) Path(axis int) []int { return append(s.KeyAxes(axis), axis) }

// IDBits returns how many bits an id takes on each of some axes.
func (s *Shape) IDBits(axes ...int) []uint {
	lengths := make([]uint, len(axes))
	for i, axis := range axes {
		lengths[i] = uint(bits.Len(uint(s.Sizes[axis] - 1)))
	}
	return lengths
}
