package describe

import (
	"math/bits"
	"strings"
)

const (
	// With 1024 ballots, a value stands out if it is in about 0.15% of the rows. A wide table shares allBallots.
	mostBallots, allBallots = 1 << 10, 1 << 17
	// namedLead is a lead that chance seldom gives, at which a key is worth copying.
	namedLead = 4
)

// votes find a column's frequent keys, by a majority vote among those that hash to each ballot.
type votes struct {
	ballots []ballot
	// names holds the last key to have reached namedLead in each ballot. It is empty until one has.
	names []string
}

// A ballot is Boyer and Moore's vote: each key cancels one that differs, and what is left is the lead.
type ballot struct {
	leader      uint64
	lead, votes int64
}

// cancelled is the most times that any key other than the leader can have come.
func (b *ballot) cancelled() int64 { return (b.votes - b.lead) / 2 }

func (b *ballot) merge(other ballot) {
	if b.votes += other.votes; b.leader == other.leader {
		b.lead += other.lead
	} else if b.lead -= other.lead; b.lead < 0 {
		b.leader, b.lead = other.leader, -b.lead
	}
}

func (v *votes) add(c *cells, width int) {
	if v.ballots == nil {
		v.ballots = make([]ballot, min(mostBallots, 1<<bits.Len(uint(allBallots/2/width))))
	}
	ballots := v.ballots
	for i, hash := range c.hashes {
		// Whether a ballot has a leader is as good as random, so this is written to need no branch.
		at := hash & uint64(len(ballots)-1)
		b := &ballots[at]
		leader, vote := b.leader, int64(-1)
		if b.lead == 0 {
			leader = hash
		}
		if leader == hash {
			vote = 1
		}
		*b = ballot{leader, b.lead + vote, b.votes + 1}
		if b.lead == namedLead && vote == 1 {
			v.name(int(at), c.key(i))
		}
	}
}

func (v *votes) name(ballot int, key string) {
	if len(v.names) == 0 {
		v.names = make([]string, len(v.ballots))
	}
	if v.names[ballot] != key {
		v.names[ballot] = strings.Clone(key)
	}
}

func (v *votes) merge(other *votes) {
	if len(v.ballots) == 0 {
		*v = *other
		return
	}
	for i, b := range other.ballots {
		v.ballots[i].merge(b)
	}
	for i, key := range other.names {
		if key != "" && hashOf(key) == v.ballots[i].leader {
			v.name(i, key)
		}
	}
}

// leaders yields the keys that are sure to be more frequent than all those that lead no ballot.
func (v *votes) leaders(yield func(key string, lead int64) bool) {
	var cancelled int64
	for i := range v.ballots {
		cancelled = max(cancelled, v.ballots[i].cancelled())
	}
	for i, key := range v.names {
		if b := &v.ballots[i]; b.lead > cancelled && hashOf(key) == b.leader && !yield(key, b.lead) {
			return
		}
	}
}
