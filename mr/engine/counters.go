package engine

// Counters measure a task or, added up, a stage.
type Counters struct {
	RecordsIn     int64
	RecordsOut    int64
	ShuffledBytes int64
	SpilledBytes  int64
	LargestGroup  int64
	// Named holds the job's own counters.
	Named map[string]int64
	// Sizes holds the records in each partition of a cached dataset.
	Sizes map[int]int64
}

// Add merges other into c.
func (c *Counters) Add(other Counters) {
	c.RecordsIn += other.RecordsIn
	c.RecordsOut += other.RecordsOut
	c.ShuffledBytes += other.ShuffledBytes
	c.SpilledBytes += other.SpilledBytes
	c.LargestGroup = max(c.LargestGroup, other.LargestGroup)
	c.Named = addCounts(c.Named, other.Named)
	c.Sizes = addCounts(c.Sizes, other.Sizes)
}

func addCounts[K comparable](sum, other map[K]int64) map[K]int64 {
	if sum == nil && len(other) > 0 {
		sum = make(map[K]int64, len(other))
	}
	for key, n := range other {
		sum[key] += n
	}
	return sum
}
