package tricluster

import (
	"context"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/mr"
)

// A set's id is its place on its axis in the catalogue, or lone and its only member.
// So two sets of an axis are equal exactly when their ids are.

// A catalogue holds each distinct set of two or more members once.
type catalogue struct {
	layout
	words  mr.Cached[uint32] // by lane
	shared *shelf
}

// shelf broadcasts the catalogue when it is first needed whole.
func (r *Result) shelf(ctx context.Context) (shelf, error) {
	if r.sets.shared == nil {
		words, err := share(ctx, r, r.sets.words.Dataset)
		if err != nil {
			return shelf{}, err
		}
		r.sets.shared = &shelf{words, r.sets.starts}
	}
	return *r.sets.shared, nil
}

// membersOf returns the members of a set. Room holds a lone one.
func membersOf(sets []uint32, id uint32, room *uint32) []uint32 {
	if id&lone == 0 {
		return idsAt(sets, id)
	}
	*room = id &^ lone
	return one(room)
}

// A notice tells a tuple one of its prime sets. It is a row of the tuple's place in its
// partition, the set's place in the sender's lane, and the set's size.
const noticeWidth = 3

// identify fills the catalogue, and returns the notices for the caller to release.
func (r *Result) identify(ctx context.Context, primes mr.Dataset[parcel]) (identified mr.Cached[parcel], err error) {
	if identified, err = identityJob.Apply(primes, r.shape).Cache(ctx); err != nil {
		return identified, err
	}
	if r.sets.layout, err = r.shape.layOut(ctx, "the prime sets", identified.Dataset); err != nil {
		return identified, err
	}
	r.sets.words, err = keep(ctx, r, stayingJob.Apply(identified.Dataset, mr.None{}))
	return identified, err
}

// identityJob keeps each distinct set in its lane, and addresses a notice to each of its tuples.
var identityJob = mr.Define("tricluster.identify", func(s shape, primes mr.Flow[parcel]) mr.Flow[parcel] {
	return mr.MapPartitions(deliver(primes, s.lanes()).Named("tricluster.primes"), s.identify)
})

func (s *shape) identify(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
	w := mr.Scratch[struct {
		sets            intern.Table
		keys            []string
		numbers, places []uint32
	}](t)
	w.sets.Reset()
	w.places = w.places[:0]
	box, shelver := openOutbox(t, out, s.parts), openShelver(t, out)
	for p := range in.Records() {
		w.keys, w.numbers = codec.Resized(w.keys, p.rows), codec.Resized(w.numbers, p.rows)
		var members, tuples []uint32
		for i, rest := 0, p.words; i < p.rows; i++ {
			members, _, rest = cutPrime(rest)
			w.keys[i] = asKey(members)
		}
		w.sets.Add(w.numbers, w.keys)
		rest := p.words
		for _, set := range w.numbers {
			if members, tuples, rest = cutPrime(rest); int(set) == len(w.places) {
				w.places = append(w.places, shelver.add(members))
			}
			s.notify(box, tuples, w.places[set], uint32(len(members)))
		}
	}
	box.close()
	shelver.flush()
	return nil
}

func (s *shape) notify(box *outbox, tuples []uint32, set, size uint32) {
	shift := s.placeBits % 64
	for _, tuple := range tuples {
		to := int(uint64(tuple) >> shift)
		t := &box.trays[to]
		if t.lacks(noticeWidth) {
			box.makeRoom(to, noticeWidth)
		}
		notice := (*[noticeWidth]uint32)(t.add(noticeWidth))
		notice[0], notice[1], notice[2] = tuple-uint32(to<<shift), set, size
	}
}
