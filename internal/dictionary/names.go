package dictionary

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
)

// A run of Words ends at one of these sizes.
var (
	runWords = threshold.Size{Normal: 1 << 10, Tiny: 3}
	runBytes = threshold.Size{Normal: 64 << 10, Tiny: 64}
)

// Words is a run of strings with consecutive ids.
type Words struct {
	First uint32 // the id of the first
	ends  []uint32
	text  []byte
}

// Len returns the number of strings.
func (w *Words) Len() int { return len(w.ends) }

// Records implements mr.Batch.
func (w *Words) Records() int { return w.Len() }

// At returns the string whose id is First + i.
func (w *Words) At(i int) string { return strings.Clone(w.view(i)) }

// view is At without the copy.
func (w *Words) view(i int) string {
	var start uint32
	if i > 0 {
		start = w.ends[i-1]
	}
	return view.String(w.text[start:w.ends[i]])
}

func (w *Words) reset(first uint32) { *w = Words{first, w.ends[:0], w.text[:0]} }

func (w *Words) add(word string) {
	w.text = append(w.text, word...)
	w.endWord()
}

func (w *Words) endWord() { w.ends = append(w.ends, uint32(len(w.text))) }

func (w *Words) full() bool { return w.Len() == runWords.Get() || len(w.text) >= runBytes.Get() }

// emit passes on the run, unless it is empty, and starts the next.
func (w *Words) emit(to func(Words)) {
	if w.Len() > 0 {
		to(*w)
	}
	w.reset(w.First + uint32(w.Len()))
}

// Names is a broadcast of one domain's strings. Pass it in a job's parameters.
// Past the memory budget it is a mapped file.
type Names struct{ runs mr.Shared[Words] }

// Names broadcasts a domain's strings.
func (d *Dictionary) Names(ctx context.Context, domain int) (Names, error) {
	runs, err := mr.Broadcast(ctx, d.Words[domain])
	return Names{runs}, err
}

// NamesOf is Names for a caller who will ask only for the given ids, which must rise.
func (d *Dictionary) NamesOf(ctx context.Context, domain int, ids []uint32) (Names, error) {
	runs, err := mr.Broadcast(ctx, d.pick(domain, ids))
	return Names{runs}, err
}

// pick gives runs that hold the given ids.
func (d *Dictionary) pick(domain int, ids []uint32) mr.Dataset[Words] {
	if s := d.literals[domain]; s.words > 0 {
		return formatJob.Apply(d.localBlocks.Session(), formatParams{s, true, ids})
	}
	return pickJob.Apply(d.Words[domain], ids)
}

// anyWithin reports whether one of some rising ids is among the n from the first.
func anyWithin(ids []uint32, first uint32, n int) bool {
	i, _ := slices.BinarySearch(ids, first)
	return i < len(ids) && int(ids[i]-first) < n
}

var pickJob = mr.Define("dictionary.pick", func(ids []uint32, in mr.Flow[Words]) mr.Flow[Words] {
	return mr.Filter(in, func(w Words) bool { return anyWithin(ids, w.First, w.Len()) })
})

// Release frees the broadcast.
func (n Names) Release(session *mr.Session) { n.runs.Release(session) }

// A Lookup gives the strings of ids within one task.
type Lookup struct {
	runs  []Words
	start []int32 // for each bucket of ids, the first run that can hold one
}

// bucketShift makes buckets much shorter than runs, so that the search for a run seldom takes a second step.
const bucketShift = 6

// Get returns the task's lookup. Call it once for a block or a partition, not for each id.
func (n Names) Get(t *mr.Task) *Lookup {
	lookups := mr.Scratch[map[Names]*Lookup](t)
	if *lookups == nil {
		*lookups = map[Names]*Lookup{}
	}
	if (*lookups)[n] == nil {
		l := &Lookup{runs: n.runs.Get(t)}
		for i, run := range l.runs {
			for len(l.start)<<bucketShift < int(run.First)+run.Len() {
				l.start = append(l.start, int32(i))
			}
		}
		(*lookups)[n] = l
	}
	return (*lookups)[n]
}

// Name returns the string of an id. It lasts as long as the task.
func (l *Lookup) Name(id uint32) string {
	run := l.runOf(id)
	return run.view(int(id - run.First))
}

func (l *Lookup) runOf(id uint32) *Words {
	i := l.start[id>>bucketShift]
	for int(id-l.runs[i].First) >= l.runs[i].Len() {
		i++
	}
	return &l.runs[i]
}

// AppendNames appends the strings of some ids.
func (l *Lookup) AppendNames(names []string, ids []uint32) []string {
	names = codec.Resized(names, len(names)+len(ids))
	added := names[len(names)-len(ids):]
	for i := range ids {
		run := l.runOf(ids[i])
		added[i] = run.view(int(ids[i] - run.First))
	}
	return names
}

// Name fetches one string to the driver, as for a message.
func (d *Dictionary) Name(ctx context.Context, domain int, id uint32) (string, error) {
	runs, err := d.pick(domain, []uint32{id}).Collect(ctx)
	if err != nil {
		return "", err
	}
	for _, run := range runs {
		if at := int(id) - int(run.First); 0 <= at && at < run.Len() {
			return run.At(at), nil
		}
	}
	return "", fmt.Errorf("no word has the id %d", id)
}
