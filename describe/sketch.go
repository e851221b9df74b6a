package describe

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	// With 2¹⁴ registers, the estimate of distinct values has a standard error of 0.8%.
	registerBits = 14
	// With 1024 cells, a value stands out if it is in about 0.15% of the rows.
	cellCount = 1024
)

// A sketch is a HyperLogLog of a column's keys, and a majority vote among those that hash to each cell.
type sketch struct {
	registers []uint8
	cells     []cell
	// names holds the last key to have led each cell by two votes. It is empty until one has.
	names []string
}

// A cell is Boyer and Moore's vote: each key cancels one that differs, and what is left is the lead.
type cell struct {
	leader      uint64
	lead, votes int64
}

// cancelled is the most times that any key other than the leader can have come.
func (c *cell) cancelled() int64 { return (c.votes - c.lead) / 2 }

func (c *cell) merge(other cell) {
	if c.votes += other.votes; c.leader == other.leader {
		c.lead += other.lead
	} else if c.lead -= other.lead; c.lead < 0 {
		c.leader, c.lead = other.leader, -c.lead
	}
}

func newSketch() sketch {
	return sketch{registers: make([]uint8, 1<<registerBits), cells: make([]cell, cellCount)}
}

func hashOf(key string) uint64 {
	if len(key) == 8 {
		return mix(binary.NativeEndian.Uint64([]byte(key)))
	}
	return xxh3.HashString(key)
}

// mix is SplitMix64's finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func register(registers *[1 << registerBits]uint8, hash uint64) {
	r := &registers[hash>>(64-registerBits)]
	*r = uint8(max(int(*r), bits.LeadingZeros64(hash<<registerBits|1<<(registerBits-1))+1))
}

// add takes the hashes of some keys. It asks for a key only when that repeats.
func (s *sketch) add(hashes []uint64, key func(i int) string) {
	registers, cells := (*[1 << registerBits]uint8)(s.registers), (*[cellCount]cell)(s.cells)
	for i, hash := range hashes {
		register(registers, hash)
		// Whether a cell has a leader is as good as random, so this is written to need no branch.
		c := &cells[hash%cellCount]
		leader, vote := c.leader, int64(-1)
		if c.lead == 0 {
			leader = hash
		}
		if leader == hash {
			vote = 1
		}
		*c = cell{leader, c.lead + vote, c.votes + 1}
		if c.lead == 2 && vote == 1 {
			s.name(hash%cellCount, key(i))
		}
	}
}

func (s *sketch) addCounted(key string, count int64) {
	hash := hashOf(key)
	register((*[1 << registerBits]uint8)(s.registers), hash)
	c := &s.cells[hash%cellCount]
	if c.merge(cell{hash, count, count}); c.lead > 1 && c.leader == hash {
		s.name(hash%cellCount, key)
	}
}

func (s *sketch) name(cell uint64, key string) {
	if len(s.names) == 0 {
		s.names = make([]string, cellCount)
	}
	if s.names[cell] != key {
		s.names[cell] = strings.Clone(key)
	}
}

func (s *sketch) merge(other *sketch) {
	// No rank reaches 128, so a borrow into each byte's top bit compares eight at a time.
	const tops = 0x8080808080808080
	for at := 0; at < len(s.registers); at += 8 {
		a, b := binary.NativeEndian.Uint64(s.registers[at:]), binary.NativeEndian.Uint64(other.registers[at:])
		keepsA := ((a | tops) - b) & tops >> 7 * 0xff
		binary.NativeEndian.PutUint64(s.registers[at:], a&keepsA|b&^keepsA)
	}
	for i := range s.cells {
		s.cells[i].merge(other.cells[i])
	}
	for i, key := range other.names {
		if key != "" && hashOf(key) == s.cells[i].leader {
			s.name(uint64(i), key)
		}
	}
}

// leaders gives the keys that are sure to be more frequent than all those that lead no cell.
func (s *sketch) leaders(each func(key string, lead int64)) {
	var cancelled int64
	for i := range s.cells {
		cancelled = max(cancelled, s.cells[i].cancelled())
	}
	for i, key := range s.names {
		if c := &s.cells[i]; c.lead > cancelled && hashOf(key) == c.leader {
			each(key, c.lead)
		}
	}
}

func (s *sketch) distinct() int64 {
	m := float64(len(s.registers))
	var empty, sum float64
	for _, rank := range s.registers {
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
