package tricluster

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/mr"
)

// lone marks a reference that is not a place but the only member of a set.
const lone = 1 << 31

// A layout says where the parcels that stay in each lane lie when they are put end to end.
// A step refers to its own words by their place in the lane; adding the lane's base
// gives their place in the axis, which is how sets and the index's nodes are known.
type layout struct {
	bases  []uint32
	starts []int // of each axis
}

var measureJob = mr.Define("tricluster.measure", func(_ mr.None, in mr.Flow[parcel]) mr.Flow[int] {
	return mr.MapPartitions(in, func(_ *mr.Task, in mr.In[parcel], out *mr.Out[int]) error {
		words := 0
		for p := range in.Records() {
			if p.to == stays {
				words += len(p.words)
			}
		}
		out.Emit(words)
		return nil
	})
})

func (s *shape) layOut(ctx context.Context, what string, lanes mr.Dataset[parcel]) (layout, error) {
	sizes, err := measureJob.Apply(lanes, mr.None{}).Collect(ctx)
	var l layout
	total := 0
	for lane, size := range sizes {
		if lane%s.parts == 0 {
			l.starts = append(l.starts, total)
		}
		start := l.starts[s.axisOf(lane)]
		l.bases = append(l.bases, uint32(total-start))
		if total += size; total-start >= lone {
			return l, fmt.Errorf("%s of one column would pass the limit of 8 GiB", what)
		}
	}
	return l, err
}

var stayingJob = mr.Define("tricluster.shelve", func(_ mr.None, in mr.Flow[parcel]) mr.Flow[uint32] {
	return mr.FlatMap(in, func(p parcel, out *mr.Out[uint32]) {
		if p.to == stays {
			out.EmitBlock(p.words)
		}
	})
})

// travelling leaves out the parcels that stay.
func travelling(in mr.Flow[parcel]) mr.Flow[parcel] {
	return mr.Filter(in, func(p parcel) bool { return p.to != stays })
}

// A shelf is a broadcast of such words. Past the memory budget it is a mapped file.
type shelf struct {
	words  mr.Shared[uint32]
	starts []int
}

// get returns the words of each axis.
func (s shelf) get(t *mr.Task) [][]uint32 {
	words, axes := s.words.Get(t), make([][]uint32, len(s.starts))
	for axis, start := range s.starts {
		axes[axis] = words[start:]
	}
	return axes
}

// A shelver adds to the words that stay in a lane.
type shelver struct {
	out     *mr.Out[parcel]
	pending []uint32
	sent    int
}

func openShelver(t *mr.Task, out *mr.Out[parcel]) *shelver {
	s := mr.Scratch[shelver](t)
	s.out, s.sent = out, 0
	return s
}

// next returns the place of the entry that the caller is about to append to s.pending.
func (s *shelver) next() uint32 {
	if len(s.pending) >= parcelWords {
		s.flush()
	}
	return uint32(s.sent + len(s.pending))
}

// add starts an entry with the count and the ids of a set, and returns its place.
func (s *shelver) add(ids []uint32) (place uint32) {
	place = s.next()
	s.pending = append(append(s.pending, uint32(len(ids))), ids...)
	return place
}

func (s *shelver) addZeros(n int) []uint32 {
	s.pending = append(s.pending, make([]uint32, n)...)
	return s.pending[len(s.pending)-n:]
}

func (s *shelver) flush() {
	if len(s.pending) > 0 {
		s.out.Emit(parcel{to: stays, words: s.pending})
	}
	s.sent, s.pending = s.sent+len(s.pending), s.pending[:0]
}

// idsAt returns the ids of the entry at a place.
func idsAt(words []uint32, place uint32) []uint32 { return words[place+1:][:words[place]] }
