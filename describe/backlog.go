package describe

import (
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/view"
)

// estimateEvery is how many bytes a backlog takes in between estimates, each of which reads the whole sketch.
var estimateEvery = threshold.Size{Normal: 128 << 10, Tiny: 1 << 10}

// A backlog puts off the counting of a column's keys while most of them are new. It only lists and sketches them,
// and if the sketch shows them to be too many, they need never go through a hash table.
type backlog struct {
	// Each chunk holds keys end to end, each after a byte with its length.
	chunks [][]byte
	sketch sketch
	// bytes is the size of the chunks, and estimatedAt what it was at the last estimate.
	bytes, estimatedAt int
	// leastSize is the least that a counter of the keys would take.
	leastSize int
}

func (b *backlog) isOpen() bool { return len(b.sketch) > 0 }

func (b *backlog) add(c *cells) {
	size := len(c.hashes)
	for i := range c.hashes {
		size += len(c.key(i))
	}
	chunk := make([]byte, 0, size)
	for i := range c.hashes {
		key := c.key(i)
		chunk = append(append(chunk, byte(len(key))), key...)
	}
	b.chunks, b.bytes = append(b.chunks, chunk), b.bytes+size
	b.sketch.add(c.hashes...)
	b.estimate()
}

func (b *backlog) merge(other *backlog) {
	b.chunks, b.bytes = append(b.chunks, other.chunks...), b.bytes+other.bytes
	b.sketch.merge(other.sketch)
	b.estimate()
}

func (b *backlog) estimate() {
	// A tenth is twelve standard errors, so the same columns are sketched as if all had been counted.
	const sureShare = 0.9
	if b.bytes-b.estimatedAt >= estimateEvery.Get() {
		b.leastSize, b.estimatedAt = int(sureShare*minKeyBytes*float64(b.sketch.distinct())), b.bytes
	}
}

// isWasteful reports whether the keys repeat so often, or are so long, that they should be counted now.
func (b *backlog) isWasteful() bool { return b.estimatedAt > 2*b.leastSize }

// appendKeys appends the keys of a chunk.
func appendKeys(keys []string, chunk []byte) []string {
	for rest := view.String(chunk); rest != ""; {
		end := 1 + int(rest[0])
		keys, rest = append(keys, rest[1:end]), rest[end:]
	}
	return keys
}
