package graph

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// A sketcher counts sets of nodes in a fixed number of bits, such that the sketch of a
// union is the OR of the sketches.
//
// As in Flajolet and Martin's sketch, each node is dealt one bit at random, and the bits
// stand for geometrically more nodes. The count is the size of set that would be expected
// to have as many bits set. With a bit for every node, the sketch is the set itself.
type sketcher struct {
	words int
	// owners holds how many nodes each bit stands for.
	owners []int
	// counts holds the estimate for each number of bits set.
	counts []float64
	// relativeError is the standard error of a count, as a share of it.
	relativeError float64
}

// wordsFor returns the length of a sketch, which is whole vectors of four words.
func wordsFor(bits int) int { return (bits + 255) / 256 * 4 }

func newSketcher(nodes, width int) *sketcher {
	width = min(width, nodes)
	s := &sketcher{words: wordsFor(width), owners: make([]int, width), counts: make([]float64, width+1)}
	growth := 0.0
	if width < nodes {
		growth = solve(0, 1, func(growth float64) bool { return s.deal(growth) <= nodes })
	}
	s.owners[width-1] += nodes - s.deal(growth)
	// A count that is e times as large sets 1/growth more bits, and their number has the variance ln 2/growth.
	s.relativeError = math.Sqrt(math.Ln2 * growth)
	s.tabulate(nodes)
	return s
}

// deal gives bit i to e^(growth i) nodes, and returns the total.
func (s *sketcher) deal(growth float64) (nodes int) {
	for i := range s.owners {
		s.owners[i] = int(min(math.Exp(growth*float64(i)), math.MaxInt32))
		nodes += s.owners[i]
	}
	return nodes
}

// tabulate inverts the expected number of bits set, by interpolating it between sizes 1% apart.
func (s *sketcher) tabulate(nodes int) {
	size, set, next := 0.0, 0.0, 1
	for size < float64(nodes) {
		larger := min(max(size+1, math.Floor(1.01*size)), float64(nodes))
		logAbsent, more := math.Log1p(-larger/float64(nodes)), 0.0
		for _, owners := range s.owners {
			more -= math.Expm1(float64(owners) * logAbsent)
		}
		for ; next < len(s.counts) && float64(next) <= more; next++ {
			s.counts[next] = math.Round(size + (larger-size)*(float64(next)-set)/(more-set))
		}
		size, set = larger, more
	}
}

// solve returns the largest value between low and high at which holds is true, to rounding.
func solve(low, high float64, holds func(float64) bool) float64 {
	for range 50 {
		if middle := (low + high) / 2; holds(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// singletons returns the sketch of each node alone, one after another.
func (s *sketcher) singletons(seed uint64) []uint64 {
	var dealt []uint32
	for bit, owners := range s.owners {
		for range owners {
			dealt = append(dealt, uint32(bit))
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(dealt), func(i, j int) { dealt[i], dealt[j] = dealt[j], dealt[i] })
	sketches := make([]uint64, len(dealt)*s.words)
	for node, bit := range dealt {
		sketches[node*s.words+int(bit/64)] = 1 << (bit % 64)
	}
	return sketches
}

// absorb adds other sketches to as many, and returns the sum of their counts and whether any grew.
func (s *sketcher) absorb(sketches, others []uint64) (total int64, grew bool) {
	var fresh uint64
	for ; len(others) > 0; sketches, others = sketches[s.words:], others[s.words:] {
		set := 0
		for i, word := range others[:s.words] {
			fresh |= word &^ sketches[i]
			sketches[i] |= word
			set += bits.OnesCount64(sketches[i])
		}
		total += int64(s.counts[set])
	}
	return total, fresh != 0
}
