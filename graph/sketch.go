package graph

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// A sketcher counts sets of nodes in a fixed number of bits, such that the sketch of a
// union is the OR of the sketches.
//
// As in Flajolet and Martin's sketch, each node is given one bit at random, and the bits
// stand for geometrically more nodes. The count is the size of set that would be expected
// to have as many bits set. With a bit for every node, the sketch is the set itself.
type sketcher struct {
	words int
	// nodesPerBit holds how many nodes each bit stands for.
	nodesPerBit []int
	// counts holds the estimate for each number of bits set.
	counts []float64
	// relativeError is the standard error of a count, as a share of it.
	relativeError float64
}

// wordsFor returns the length of a sketch, which is whole vectors of four words.
func wordsFor(bits int) int { return (bits + 255) / 256 * 4 }

func newSketcher(nodes, width int) *sketcher {
	width = min(width, nodes)
	s := &sketcher{words: wordsFor(width), nodesPerBit: make([]int, width), counts: make([]float64, width+1)}
	growth := 0.0
	if width < nodes {
		growth = bisect(0, 1, func(growth float64) bool { return s.assignBits(growth) <= nodes })
	}
	s.nodesPerBit[width-1] += nodes - s.assignBits(growth)
	// A count that is e times as large sets 1/growth more bits, and their number has the variance ln 2/growth.
	s.relativeError = math.Sqrt(math.Ln2 * growth)
	s.tabulate(nodes)
	return s
}

// assignBits gives bit i to e^(growth i) nodes, and returns the total.
func (s *sketcher) assignBits(growth float64) (nodes int) {
	for i := range s.nodesPerBit {
		s.nodesPerBit[i] = int(min(math.Exp(growth*float64(i)), math.MaxInt32))
		nodes += s.nodesPerBit[i]
	}
	return nodes
}

// tabulate fills in counts. A set of s of the n nodes is expected to set Σ 1 − (1 − s/n)^nodesPerBit bits;
// that is inverted by interpolating between sizes 1% apart.
func (s *sketcher) tabulate(nodes int) {
	size, set, next := 0.0, 0.0, 1
	for size < float64(nodes) {
		larger := min(max(size+1, math.Floor(1.01*size)), float64(nodes))
		logAbsent := math.Log1p(-larger / float64(nodes))
		more := 0.0
		for _, nodesPerBit := range s.nodesPerBit {
			more -= math.Expm1(float64(nodesPerBit) * logAbsent)
		}
		for ; next < len(s.counts) && float64(next) <= more; next++ {
			s.counts[next] = math.Round(size + (larger-size)*(float64(next)-set)/(more-set))
		}
		size, set = larger, more
	}
}

// bisect returns the largest value between low and high at which holds is true, to rounding.
func bisect(low, high float64, holds func(float64) bool) float64 {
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
	var bitOf []uint32
	for bit, nodesPerBit := range s.nodesPerBit {
		for range nodesPerBit {
			bitOf = append(bitOf, uint32(bit))
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(bitOf), func(i, j int) { bitOf[i], bitOf[j] = bitOf[j], bitOf[i] })
	sketches := make([]uint64, len(bitOf)*s.words)
	for node, bit := range bitOf {
		sketches[node*s.words+int(bit/64)] = 1 << (bit % 64)
	}
	return sketches
}

// uniteAndCount ORs others into as many sketches, and returns the sum of their counts and whether any grew.
func (s *sketcher) uniteAndCount(sketches, others []uint64) (total int64, grew bool) {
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
