package describe

import (
	"math"
	"math/bits"
)

// With 2¹⁴ registers, the estimate of distinct values has a standard error of 0.8%.
const registerBits = 14

// A sketch is a HyperLogLog: for each register, the longest run of zeros that its hashes have begun with.
type sketch []uint8

func newSketch() sketch { return make(sketch, 1<<registerBits) }

func (s sketch) add(hashes ...uint64) {
	registers := (*[1 << registerBits]uint8)(s)
	for _, hash := range hashes {
		r := &registers[hash>>(64-registerBits)]
		if rank := uint8(bits.LeadingZeros64(hash<<registerBits|1<<(registerBits-1)) + 1); rank > *r {
			*r = rank
		}
	}
}

func (s sketch) merge(other sketch) {
	for i, rank := range other {
		s[i] = max(s[i], rank)
	}
}

func (s sketch) distinct() int64 {
	m := float64(len(s))
	var empty, sum float64
	for _, rank := range s {
		if rank == 0 {
			empty++
		} else {
			sum += 1 / float64(uint64(1)<<rank)
		}
	}
	// Ertl's estimator: empty registers weigh x + x² + 2x⁴ + 4x⁸ + ..., which removes the bias of small counts.
	x := empty / m
	sum += empty
	for weight := m; x > 0 && x < 1; weight *= 2 {
		x *= x
		sum += weight * x
	}
	return int64(math.Round(m * m / (2 * math.Ln2 * sum)))
}
