package dictionary

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/radix"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

const (
	// wordBytes is what a range holds for each word beside its text.
	wordBytes       = 64
	samplesPerRange = 64
)

// leastRanges lets tests cut a few words into several ranges.
var leastRanges = threshold.Size{Normal: 1, Tiny: 5}

// A request asks for the ranks of some of a partition's words.
type request struct {
	from, domain int
	codes        []uint32 // rising
	words        Words
}

func (r *request) Records() int { return len(r.codes) }

// A reply gives the rank of each code's word within the range that it comes from.
type reply struct {
	from, domain int
	codes, ranks []uint32
}

func (r *reply) Records() int { return len(r.codes) }

// A rankOutput is a reply, or else a run of the range's distinct words, numbered by rank.
type rankOutput struct {
	reply     reply
	requester int // the partition that the reply is for
	domain    int
	words     Words
}

func (r *rankOutput) Records() int { return r.words.Len() }

// rankWords ranks the words that are not literals, and returns the first id of each domain's ranges.
func (d *Dictionary) rankWords(ctx context.Context, stats []domainStats) (firsts [][]uint32, err error) {
	p, err := d.cutRanges(ctx, stats)
	if err != nil {
		return nil, err
	}
	if d.ranked, err = rankJob.Apply(d.localBlocks.Dataset, p).Cache(ctx); err != nil {
		return nil, err
	}
	sizes, err := rangeSizesJob.Apply(d.ranked.Dataset, len(stats)).Collect(ctx)
	if err != nil {
		return nil, err
	}
	firsts = make([][]uint32, len(stats))
	for domain := range stats {
		for _, size := range sizes {
			firsts[domain] = append(firsts[domain], uint32(d.Sizes[domain]))
			d.Sizes[domain] += size[domain]
			if d.Sizes[domain] > maxSize {
				return nil, fmt.Errorf("a column has more than %d distinct values", maxSize)
			}
		}
		d.Words[domain] = wordsJob.Apply(d.ranked.Dataset, domainRanges{domain, firsts[domain]})
	}
	return firsts, nil
}

// ranges cuts each domain into n ranges, each up to and including a bound.
type ranges struct {
	n      int
	bounds [][]string
}

// cutRanges sizes the ranges from the domains' sizes, so that one fits in a task, and places them by a sample.
func (d *Dictionary) cutRanges(ctx context.Context, stats []domainStats) (ranges, error) {
	var bytes int64
	for _, s := range stats {
		bytes += s.bytes + wordBytes*s.words
	}
	p := ranges{max(mr.PartitionsFor(bytes), leastRanges.Get()), make([][]string, len(stats))}
	if p.n == 1 {
		return p, nil
	}
	samples, err := sampleJob.Apply(d.localBlocks.Dataset, max(1, bytes/int64(p.n*samplesPerRange))).Collect(ctx)
	byDomain := make([][]string, len(stats))
	for _, sample := range samples {
		byDomain[sample.Key] = append(byDomain[sample.Key], sample.Value)
	}
	for domain, words := range byDomain {
		slices.SortFunc(words, table.CompareIDs)
		for i := 1; i < p.n && len(words) > 0; i++ {
			p.bounds[domain] = append(p.bounds[domain], words[i*len(words)/p.n])
		}
	}
	return p, err
}

// sampleJob takes a word at random from each stride of bytes.
var sampleJob = mr.Define("dictionary.sample", func(stride int64, in mr.Flow[localBlock]) mr.Flow[mr.Pair[int, string]] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[localBlock], out *mr.Out[mr.Pair[int, string]]) error {
		random := rand.New(rand.NewPCG(uint64(t.Partition()), 0))
		skip := random.Int64N(stride)
		for d := range in.Records() {
			for i := range d.words.Len() {
				skip -= int64(len(d.words.view(i))) + wordBytes
				if skip < 0 {
					mr.Emit(out, d.domain, d.words.At(i))
					skip = random.Int64N(2 * stride)
				}
			}
		}
		return nil
	})
})

var rankJob = mr.Define("dictionary.rank", func(p ranges, in mr.Flow[localBlock]) mr.Flow[rankOutput] {
	requests := route(p, in).Named("dictionary.route")
	return mr.MapPartitions(requests, func(t *mr.Task, in mr.In[request], out *mr.Out[rankOutput]) error {
		r := mr.Scratch[ranker](t)
		r.tables = codec.Resized(r.tables, len(p.bounds))
		r.replies = r.replies[:0]
		r.numbers = r.numbers[:0]
		for request := range in.Records() {
			r.add(t.Partition(), &request)
		}
		for domain := range r.tables {
			r.answer(domain, out)
		}
		return nil
	})
})

// A ranker sorts the distinct words of one range.
type ranker struct {
	tables  []intern.Table
	replies []pendingReply
	numbers []uint32 // for each reply, its codes and then their words' numbers in the table
	views   []string
	order   []radix.Item[uint32]
	scratch []radix.Item[uint32]
	rankOf  []uint32
	run     Words
}

type pendingReply struct {
	reply
	requester int
	start, n  int // its place in the ranker's numbers
}

func (r *ranker) add(self int, request *request) {
	start := len(r.numbers)
	n := len(request.codes)
	r.replies = append(r.replies, pendingReply{reply{from: self, domain: request.domain}, request.from, start, n})
	r.numbers = codec.Resized(append(r.numbers, request.codes...), start+2*n)
	r.views = codec.Resized(r.views, n)
	for i := range r.views {
		r.views[i] = request.words.view(i)
	}
	r.tables[request.domain].Add(r.numbers[start+n:], r.views)
}

// answer sorts a domain's words, and emits them and the replies to its requests.
func (r *ranker) answer(domain int, out *mr.Out[rankOutput]) {
	words := &r.tables[domain]
	defer words.Reset()
	r.order = codec.Resized(r.order, words.Len())
	r.scratch = codec.Resized(r.scratch, words.Len())
	r.rankOf = codec.Resized(r.rankOf, words.Len())
	for i := range r.order {
		r.order[i] = radix.Item[uint32]{Key: table.IDKey(words.Key(uint32(i))), Value: uint32(i)}
	}
	r.sort(words, r.order, 0)

	emit := func(run Words) { out.Emit(rankOutput{domain: domain, words: run}) }
	r.run.reset(0)
	for rank, item := range r.order {
		r.rankOf[item.Value] = uint32(rank)
		r.run.add(words.Key(item.Value))
		if r.run.full() {
			r.run.emit(emit)
		}
	}
	r.run.emit(emit)
	for _, pending := range r.replies {
		if pending.domain == domain {
			pending.codes = r.numbers[pending.start:][:pending.n]
			pending.ranks = r.numbers[pending.start+pending.n:][:pending.n]
			for i, number := range pending.ranks {
				pending.ranks[i] = r.rankOf[number]
			}
			out.Emit(rankOutput{reply: pending.reply, requester: pending.requester})
		}
	}
}

// sort orders words whose keys are taken from depth on. Many words of text with one key,
// such as the URLs of a site, go by radix again on their next bytes.
func (r *ranker) sort(words *intern.Table, items []radix.Item[uint32], depth int) {
	const keyBytes, fewWords, deepest = 7, 8, 256
	radix.Sort(items, r.scratch)
	for tied := range radix.Ties(items) {
		if depth == 0 && !isText(tied[0].Key) || len(tied) < fewWords || depth > deepest {
			slices.SortFunc(tied, func(a, b radix.Item[uint32]) int { return table.CompareIDs(words.Key(a.Value), words.Key(b.Value)) })
			continue
		}
		for i, item := range tied {
			word := words.Key(item.Value)
			tied[i].Key = radix.StringKey(word[min(depth+keyBytes, len(word)):])
		}
		r.sort(words, tied, depth+keyBytes)
	}
}

var rangeSizesJob = mr.Define("dictionary.count", func(domains int, in mr.Flow[rankOutput]) mr.Flow[[]int] {
	return mr.MapPartitions(in, func(_ *mr.Task, in mr.In[rankOutput], out *mr.Out[[]int]) error {
		sizes := make([]int, domains)
		for r := range in.Records() {
			sizes[r.domain] += r.words.Len()
		}
		out.Emit(sizes)
		return nil
	})
})

type domainRanges struct {
	domain int
	firsts []uint32
}

var wordsJob = mr.Define("dictionary.words", func(p domainRanges, in mr.Flow[rankOutput]) mr.Flow[Words] {
	return mr.MapBlocks(in, func(t *mr.Task, block []rankOutput, out *mr.Out[Words]) error {
		for _, r := range block {
			if r.domain == p.domain && r.words.Len() > 0 {
				r.words.First += p.firsts[t.Partition()]
				out.Emit(r.words)
			}
		}
		return nil
	})
})
