package topic

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/quarry/quarry/mr"
)

const (
	// samplePerTopic is how many documents are drawn for each topic, to choose its start from.
	samplePerTopic = 60
	// sampleWords is the most that one of them brings to the driver.
	sampleWords = 256
	// candidates is how many documents are tried for each topic.
	candidates = 12
)

// A bag is a sparse vector: some ids, with a count for each.
type bag struct {
	ids    []uint32
	counts []float64
}

type sampleParams struct {
	firsts []int64 // the number of each partition's first document
	share  float64
	seed   uint64
}

var drawSample = mr.Define("topics.sample", func(p sampleParams, documents mr.Flow[bags]) mr.Flow[bag] {
	return mr.MapPartitions(documents, func(t *mr.Task, in mr.In[bags], out *mr.Out[bag]) error {
		number := uint64(p.firsts[t.Partition()])
		// Steps of the golden ratio cover the unit interval evenly from any start.
		phase := rand.NewPCG(p.seed, 0).Uint64()
		for b := range in.Records() {
			for i := range b.Records() {
				number++
				if ids, counts := b.Row(i); len(ids) > 0 && float64(phase+number*0x9e3779b97f4a7c15)/(1<<64) <= p.share {
					out.Emit(bag{ids[:min(len(ids), sampleWords)], counts[:min(len(ids), sampleWords)]})
				}
			}
		}
		return nil
	})
})

// firstTopics starts each topic from the words around one document of a sample. The documents are
// chosen as by greedy k-means++, so that topics start apart: EM from noise tends to merge some and split others.
func firstTopics(ctx context.Context, documents mr.Cached[bags], v vocabulary, t topics, seed uint64) (topics, error) {
	p := sampleParams{share: float64(samplePerTopic*t.k) / float64(documents.Len()), seed: seed, firsts: []int64{0}}
	for i, size := range documents.Sizes {
		p.firsts = append(p.firsts, p.firsts[i]+size)
	}
	drawn, err := drawSample.Apply(documents.Dataset, p).Collect(ctx)
	if err != nil {
		return t, err
	}
	s := newSample(drawn, len(v.words))
	t.values = make([]float64, len(v.words)*t.starts*t.width())
	for start := range t.starts {
		random := rand.New(rand.NewPCG(seed, uint64(start)+1))
		words := t.of(t.values, start)
		nearest := make([]float64, len(drawn))
		for j := range t.k {
			topic := s.wordDistribution(s.choose(random, nearest))
			// Every word keeps some probability, and noise tells apart topics that start from the same document.
			for w, occurrences := range v.occurrences {
				topic[w] += occurrences / float64(v.kept.occurrences) * (0.1 + 0.2*random.Float64())
			}
			total := floats.Sum(topic)
			for w, p := range topic {
				words.Row(w)[j] = p / total
			}
		}
	}
	return t, nil
}

// A sample holds documents as unit vectors of the roots of their counts, by document and by word.
type sample struct{ byDocument, byWord []bag }

func newSample(documents []bag, words int) sample {
	s := sample{documents, make([]bag, words)}
	for d, b := range documents {
		total := floats.Sum(b.counts)
		for i, id := range b.ids {
			b.counts[i] = math.Sqrt(b.counts[i] / total)
			s.byWord[id] = bag{append(s.byWord[id].ids, uint32(d)), append(s.byWord[id].counts, b.counts[i])}
		}
	}
	return s
}

// cosinesWith returns the cosine of each document with document d.
func (s sample) cosinesWith(d int) []float64 {
	cosines := make([]float64, len(s.byDocument))
	for i, id := range s.byDocument[d].ids {
		for j, other := range s.byWord[id].ids {
			cosines[other] += s.byDocument[d].counts[i] * s.byWord[id].counts[j]
		}
	}
	return cosines
}

// choose draws some documents that are far from the earlier choices, and keeps the one that most raises
// nearest, each document's highest cosine with a choice. It updates nearest, and returns that one's cosines.
func (s sample) choose(random *rand.Rand, nearest []float64) (best []float64) {
	if len(nearest) == 0 {
		return nil
	}
	cumulative := make([]float64, len(nearest))
	for d, cosine := range nearest {
		cumulative[d] = math.Pow(max(1-cosine, 0), 8)
	}
	floats.CumSum(cumulative, cumulative)
	bestGain := -1.0
	for range candidates {
		d, _ := slices.BinarySearch(cumulative, random.Float64()*cumulative[len(nearest)-1])
		cosines := s.cosinesWith(d)
		gain := 0.0
		for other, cosine := range cosines {
			gain += max(cosine*cosine-nearest[other]*nearest[other], 0)
		}
		if gain > bestGain {
			best, bestGain = cosines, gain
		}
	}
	for d, cosine := range best {
		nearest[d] = max(nearest[d], cosine)
	}
	return best
}

// wordDistribution returns the distribution of words in the documents, each weighted by its cosine with a chosen one.
func (s sample) wordDistribution(cosines []float64) []float64 {
	words := make([]float64, len(s.byWord))
	var total float64
	for d, cosine := range cosines {
		weight := math.Pow(min(cosine, 0.5), 4) // The chosen document must not outweigh all its neighbours.
		for i, id := range s.byDocument[d].ids {
			words[id] += weight * s.byDocument[d].counts[i] * s.byDocument[d].counts[i]
		}
		total += weight
	}
	if total > 0 {
		floats.Scale(1/total, words)
	}
	return words
}
