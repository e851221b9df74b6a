package describe

import (
	"math/bits"
	"strings"
)

const (
	// With 1024 buckets, a value stands out if it is in about 0.15% of the rows. A wide table shares totalBuckets.
	maxBuckets, totalBuckets = 1 << 10, 1 << 17
	// copyAtLead is a lead that chance seldom gives, at which a key is worth copying.
	copyAtLead = 4
)

// frequent finds a column's heavy hitters. Keys are hashed into buckets, and each bucket holds a majority vote.
type frequent struct {
	buckets []bucket
	// names holds the last key to have reached copyAtLead in each bucket. It is empty until one has.
	names []string
}

// A bucket is Boyer and Moore's majority vote: each key cancels one that differs, and what is left is the lead.
type bucket struct {
	// candidate is the hash of the key that leads.
	candidate   uint64
	lead, votes int64
}

// cancelled is the most times that any key other than the candidate can have come.
func (b *bucket) cancelled() int64 { return (b.votes - b.lead) / 2 }

func (b *bucket) merge(other bucket) {
	b.votes += other.votes
	switch {
	case b.candidate == other.candidate:
		b.lead += other.lead
	case b.lead >= other.lead:
		b.lead -= other.lead
	default:
		b.candidate = other.candidate
		b.lead = other.lead - b.lead
	}
}

func (f *frequent) add(c *cells, width int) {
	if f.buckets == nil {
		f.buckets = make([]bucket, min(maxBuckets, 1<<bits.Len(uint(totalBuckets/2/width))))
	}
	if len(c.repeats) > 0 {
		f.addRepeated(c)
		return
	}
	buckets := f.buckets
	for i, hash := range c.hashes {
		// Whether a bucket has a candidate is as good as random, so this is written to need no branch.
		at := hash & uint64(len(buckets)-1)
		b := &buckets[at]
		candidate, vote := b.candidate, int64(-1)
		if b.lead == 0 {
			candidate = hash
		}
		if candidate == hash {
			vote = 1
		}
		*b = bucket{candidate, b.lead + vote, b.votes + 1}
		if b.lead == copyAtLead && vote == 1 {
			f.name(int(at), c.key(i))
		}
	}
}

func (f *frequent) addRepeated(c *cells) {
	for i, hash := range c.hashes {
		at := int(hash & uint64(len(f.buckets)-1))
		b := &f.buckets[at]
		named := b.candidate == hash && b.lead >= copyAtLead
		if b.merge(bucket{hash, c.repeats[i], c.repeats[i]}); !named && b.candidate == hash && b.lead >= copyAtLead {
			f.name(at, c.key(i))
		}
	}
}

func (f *frequent) name(bucket int, key string) {
	if len(f.names) == 0 {
		f.names = make([]string, len(f.buckets))
	}
	if f.names[bucket] != key {
		f.names[bucket] = strings.Clone(key)
	}
}

func (f *frequent) merge(other *frequent) {
	if len(f.buckets) == 0 {
		*f = *other
		return
	}
	for i, b := range other.buckets {
		f.buckets[i].merge(b)
	}
	for i, key := range other.names {
		if key != "" && hashOf(key) == f.buckets[i].candidate {
			f.name(i, key)
		}
	}
}

// winners yields the keys that are sure to be more frequent than all those that lead no bucket.
func (f *frequent) winners(yield func(key string, lead int64) bool) {
	var cancelled int64
	for i := range f.buckets {
		cancelled = max(cancelled, f.buckets[i].cancelled())
	}
	for i, key := range f.names {
		if b := &f.buckets[i]; b.lead > cancelled && hashOf(key) == b.candidate && !yield(key, b.lead) {
			return
		}
	}
}
