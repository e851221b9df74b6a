package listing

import (
	"context"
	"slices"

	"github.com/quarry/quarry/internal/dictionary"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/tricluster/internal/box"
	"github.com/quarry/quarry/tricluster/internal/density"
	"github.com/quarry/quarry/tricluster/internal/relation"
	"github.com/quarry/quarry/tricluster/internal/setstore"
)

// fewRows is the longest listing for which only the sets and names that it shows are fetched.
var fewRows = threshold.Size{Normal: 1000, Tiny: 5}

// A Listing is rows in order, with what it takes to name their members. It lasts as long as its relation.
type Listing struct {
	Rows   mr.Dataset[Row]
	Legend Legend

	owner *relation.Relation
	short bool
}

// A Legend gives the members of a listing's sets, and their names, to any task.
type Legend struct {
	sets  setstore.Shared
	names []dictionary.Names
	// Values, if it is set, gives the values of the tuples.
	Values *density.Index
}

// New returns the listing of some rows, of which there are at most top unless that is negative.
func New(ctx context.Context, r *relation.Relation, sets *setstore.Primes, rows mr.Dataset[Row], top int) (*Listing, error) {
	l := &Listing{owner: r, short: top >= 0 && top <= fewRows.Get()}
	if !l.short {
		return l, l.broadcastAll(ctx, sets, rows)
	}
	var few []Row
	if top > 0 {
		var err error
		if few, err = rows.Collect(ctx); err != nil {
			return nil, err
		}
	}
	return l, l.broadcastShown(ctx, sets, few)
}

func (l *Listing) broadcastAll(ctx context.Context, sets *setstore.Primes, rows mr.Dataset[Row]) error {
	cached, err := relation.Cache(ctx, l.owner, rows)
	if err != nil {
		return err
	}
	l.Rows = cached.Dataset
	if l.Legend.sets, err = sets.Broadcast(ctx); err != nil {
		return err
	}
	for axis := range l.owner.Arity() {
		names, err := l.owner.Names.Names(ctx, axis)
		if err != nil {
			return err
		}
		l.addNames(names)
	}
	return nil
}

// broadcastShown gives a few rows a set store of their own, and changes their set ids to suit.
func (l *Listing) broadcastShown(ctx context.Context, sets *setstore.Primes, rows []Row) error {
	session := l.owner.Session
	setIDs := make([][]uint32, l.owner.Arity())
	for axis := range setIDs {
		for _, row := range rows {
			setIDs[axis] = append(setIDs[axis], row.Box.Sets()[axis])
		}
		setIDs[axis] = sortedSet(setIDs[axis])
	}
	entries, err := sets.Fetch(ctx, setIDs)
	if err != nil {
		return err
	}
	offset := uint32(0)
	for axis, ids := range setIDs {
		var members []uint32
		newIDs := slices.Clone(ids)
		for i, id := range ids {
			if id&setstore.Singleton != 0 {
				members = append(members, id&^setstore.Singleton)
				continue
			}
			set := setstore.At(entries, offset)
			members = append(members, set...)
			newIDs[i] = offset
			offset += 1 + uint32(len(set))
		}
		for _, row := range rows {
			i, _ := slices.BinarySearch(ids, row.Box.Sets()[axis])
			row.Box.Sets()[axis] = newIDs[i]
		}
		names, err := l.owner.Names.NamesOf(ctx, axis, sortedSet(members))
		if err != nil {
			return err
		}
		l.addNames(names)
	}
	cached := mr.FromSlice(session, rows)
	l.owner.OnRelease(cached.Release)
	l.Rows = cached.Dataset
	shared, err := mr.BroadcastSlice(ctx, session, entries)
	l.owner.OnRelease(func() { shared.Release(session) })
	l.Legend.sets = setstore.Shared{Entries: shared, Starts: make([]int, len(setIDs))}
	return err
}

func (l *Listing) addNames(names dictionary.Names) {
	l.Legend.names = append(l.Legend.names, names)
	l.owner.OnRelease(func() { names.Release(l.owner.Session) })
}

// sortedSet sorts by radix, since a few triclusters can have a great many members.
func sortedSet(ids []uint32) []uint32 {
	keys := make([]uint64, 2*len(ids))
	for i, id := range ids {
		keys[i] = uint64(id)
	}
	sorted, _ := radix.SortBits(keys[:len(ids)], keys[len(ids):], 0, 32)
	for i, key := range sorted {
		ids[i] = uint32(key)
	}
	return slices.Compact(ids)
}

// A Decoder turns ids into names for one task. The slices that it returns last until its next call.
type Decoder struct {
	sets      [][]uint32
	names     []*dictionary.Lookup
	singleton [1]uint32
	buffer    []string
	values    *density.Reader
	box       [][]uint32
}

// Decoder returns the task's decoder.
func (l Legend) Decoder(t *mr.Task) *Decoder {
	d := mr.Scratch[Decoder](t)
	if d.sets == nil {
		d.sets = l.sets.Get(t)
		if l.Values != nil {
			d.values = l.Values.Reader(t)
		}
		for _, names := range l.names {
			d.names = append(d.names, names.Get(t))
		}
	}
	return d
}

func (d *Decoder) members(axis int, id uint32) []uint32 {
	return setstore.Members(d.sets[axis], id, &d.singleton)
}

// Moments returns the mean and the variance of the values inside a box. The legend must have Values.
func (d *Decoder) Moments(b box.Box) (mean, variance float64) {
	d.box = d.box[:0]
	for axis, entries := range d.sets {
		d.box = append(d.box, b.Members(axis, entries))
	}
	return d.values.Moments(d.box)
}

// Set returns the names in a set.
func (d *Decoder) Set(axis int, id uint32) []string {
	d.buffer = d.names[axis].AppendNames(d.buffer[:0], d.members(axis, id))
	return d.buffer
}

// Tuple returns the names in a tuple.
func (d *Decoder) Tuple(ids []uint32) []string {
	d.buffer = d.buffer[:0]
	for axis, id := range ids {
		d.buffer = append(d.buffer, d.names[axis].Name(id))
	}
	return d.buffer
}

// column returns the names on one axis of some tuples.
func (d *Decoder) column(axis int, tuples []uint32) []string {
	d.buffer = d.buffer[:0]
	for i := axis; i < len(tuples); i += len(d.names) {
		d.buffer = append(d.buffer, d.names[axis].Name(tuples[i]))
	}
	return d.buffer
}
