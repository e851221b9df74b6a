package tricluster

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/mr"
)

// primesJob is the composite-key plan: a tuple goes to one key for each axis, made of its
// other ids, and the members that meet at a key are its prime set.
var primesJob = mr.Define("tricluster.primes", func(s shape, tuples mr.Flow[parcel]) mr.Flow[parcel] {
	return s.primesOf(s.cells(tuples, s.valued).Named("tricluster.keys"), s.pathBits)
})

// primesOf groups shuffled cells into prime sets. IDBits gives the bits in each id of an axis's keys, and then in a member.
func (s *shape) primesOf(cells mr.Flow[parcel], idBits func(axis int) []uint) mr.Flow[parcel] {
	return mr.MapPartitions(cells, func(t *mr.Task, in mr.In[parcel], out *mr.Out[parcel]) error {
		g := s.laneGrouper(t, idBits(s.axisOf(t.Partition())))
		for cells := range in.Records() {
			copy(g.room(cells.rows), cells.words)
		}
		return s.sendGroups(t, g, out)
	})
}

func (s *shape) pathBits(axis int) []uint { return s.idBits(s.paths()[axis]) }

// cells shuffles each tuple to its keys.
func (s *shape) cells(tuples mr.Flow[parcel], withValues bool) mr.Flow[parcel] {
	var dealers []dealer
	for axis, path := range s.paths() {
		d := dealer{path, hashOver(path[:len(path)-1]), axis * s.parts, s.parts}
		if withValues {
			d.columns = slices.Concat(path, firstNumbers(s.tupleWidth())[s.arity():])
		}
		dealers = append(dealers, d)
	}
	return s.deal(tuples, s.lanes(), dealers...)
}

// laneGrouper returns an empty grouper for the cells of the task's lane.
func (s *shape) laneGrouper(t *mr.Task, idBits []uint) *grouper {
	g, width, rowBytes := mr.Scratch[grouper](t), len(idBits)+1, memberBytes
	if s.valued {
		width, rowBytes = width+valueWords, childBytes
	}
	g.start(width, idBits)
	g.words, g.limit = slices.Grow(g.words, s.partRows*g.width), s.limit("a prime set of up to %d members", rowBytes)
	return g
}

// sendGroups sends on the prime sets of a lane's cells.
func (s *shape) sendGroups(t *mr.Task, g *grouper, out *mr.Out[parcel]) error {
	if err := g.limit.check(); err != nil {
		return err
	}
	axis, sender, windows := s.axisOf(t.Partition()), s.primeSender(t, out), mr.Scratch[windows](t)
	for _, group := range g.groups(2) {
		if !s.valued {
			sender.send(axis, g.members(group), g.tags(group))
			continue
		}
		for members, tuples := range windows.of(g, group, s.delta) {
			sender.send(axis, members, tuples)
		}
	}
	t.CountGroup(g.largest)
	sender.close()
	return nil
}

// A primeSender addresses prime sets so that equal ones meet. Its rows are the number of
// members, the number of tuples whose prime set this is, the members, and those tuples.
type primeSender struct {
	*outbox
	shape *shape
}

const primeHeader = 2

func (s *shape) primeSender(t *mr.Task, out *mr.Out[parcel]) primeSender {
	return primeSender{openOutbox(t, out, s.lanes()), s}
}

// send takes rising members. A set of one is not sent, since its tuple knows it already.
func (p primeSender) send(axis int, members, tuples []uint32) {
	if len(members) == 1 {
		return
	}
	row := p.add(p.shape.lane(axis, xxh3.HashString(asKey(members))), primeHeader+len(members)+len(tuples))
	row[0], row[1] = uint32(len(members)), uint32(len(tuples))
	copy(row[primeHeader:], members)
	copy(row[primeHeader+len(members):], tuples)
}

// cutPrime returns the first of a primeSender's rows, and the rest.
func cutPrime(words []uint32) (members, tuples, rest []uint32) {
	body := words[primeHeader:]
	return body[:words[0]], body[words[0]:][:words[1]], body[words[0]:][words[1]:]
}
