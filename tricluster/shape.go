package tricluster

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
)

// valueWords is the length of a float64 in a row.
const valueWords = 2

// A shape is what every job knows of the data. Jobs call a column an axis.
type shape struct {
	sizes []int // the number of ids on each axis
	// parts is the number of partitions of tuples. Shuffles by key have as many for each axis.
	parts int
	// partRows is the most tuples in one of them. Until repeats are dropped it is an estimate.
	partRows int
	// A tuple's number is its partition, shifted by this much, and its place there.
	placeBits uint
	valued    bool
	delta     float64
	budget    int64
}

func newShape(sizes []int, tuples, budget int64) shape {
	parts := mr.PartitionsFor(tuples * int64(16*(len(sizes)+1)))
	return shape{sizes: sizes, parts: parts, partRows: int(tuples / int64(parts) * 17 / 16), budget: budget}
}

func (s *shape) arity() int { return len(s.sizes) }

// tupleWidth is the length of a tuple's row: its ids, and then its value if it has one.
func (s *shape) tupleWidth() int {
	if s.valued {
		return s.arity() + valueWords
	}
	return s.arity()
}

// lanes is the number of partitions in a shuffle by key.
func (s *shape) lanes() int { return s.arity() * s.parts }

func (s *shape) lane(axis int, hash uint64) int { return axis*s.parts + hashing.Bucket(hash, s.parts) }

func (s *shape) axisOf(lane int) int { return lane / s.parts }

// paths gives, for each axis, the other axes and then itself: a prime set's key and its members.
// Axes with fewer ids come first, which gives the density index few and large nodes.
func (s *shape) paths() [][]int {
	order := firstNumbers(s.arity())
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.sizes[a], s.sizes[b]) })
	paths := make([][]int, s.arity())
	for i, axis := range order {
		paths[axis] = slices.Concat(order[:i], order[i+1:], []int{axis})
	}
	return paths
}

// idBits returns how many bits an id takes on each axis of a path.
func (s *shape) idBits(path []int) []uint {
	lengths := make([]uint, len(path))
	for i, axis := range path {
		lengths[i] = uint(bits.Len(uint(s.sizes[axis] - 1)))
	}
	return lengths
}

// mix adds an id to a hash, whose high bits are the good ones.
func mix(hash uint64, id uint32) uint64 {
	return (bits.RotateLeft64(hash, 29) ^ uint64(id)) * 0x9e3779b97f4a7c15
}

func hashOf(ids []uint32) (hash uint64) {
	for _, id := range ids {
		hash = mix(hash, id)
	}
	return hash
}

func putValue(words []uint32, value float64) {
	b := math.Float64bits(value)
	words[0], words[1] = uint32(b), uint32(b>>32)
}

func valueAt(words []uint32) float64 {
	return math.Float64frombits(uint64(words[0]) | uint64(words[1])<<32)
}

// firstNumbers returns 0 to n-1.
func firstNumbers(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
