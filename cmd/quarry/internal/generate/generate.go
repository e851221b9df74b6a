// Package generate makes seeded sample data of any size.
package generate

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// Sample is what all kinds of data have: how many rows, and from which seed.
type Sample struct {
	Rows int
	Seed uint64
}

var (
	// partitionValues is about how many values a partition holds, until there are maxPartitions.
	partitionValues = threshold.Size{Normal: 1 << 18, Tiny: 32}
	maxPartitions   = threshold.Size{Normal: 1 << 14, Tiny: 8}
)

// rows calls fill for each row of about width values, with random numbers that depend on the seed and the row alone.
func (s Sample) rows(width int, fill func(random *rand.Rand, i int, row *table.Row)) mr.Flow[table.Batch] {
	rowsEach := max(partitionValues.Get()/width, s.Rows/maxPartitions.Get()) + 1
	partitions := (s.Rows + rowsEach - 1) / rowsEach
	numbers := mr.Generate(partitions, func(t *mr.Task, out *mr.Out[int]) error {
		first := t.Partition() * rowsEach
		for i := first; i < min(s.Rows, first+rowsEach); i++ {
			out.Emit(i)
		}
		return nil
	})
	return table.Tabulate(numbers, func(t *mr.Task, i int, row *table.Row) {
		fill(mr.Scratch[rowRandom](t).forRow(s.Seed, uint64(i)), i, row)
	})
}

// A rowRandom gives each row its own random sequence, by reseeding one generator.
type rowRandom struct {
	source rand.PCG
	random *rand.Rand
}

func (s *rowRandom) forRow(seed, row uint64) *rand.Rand {
	if s.random == nil {
		s.random = rand.New(&s.source)
	}
	s.source.Seed(seed, row)
	s.source.Seed(s.source.Uint64(), s.source.Uint64()) // Adjacent seeds would give related sequences.
	return s.random
}

// zipf draws from 0 to n − 1, with a probability that falls about as rank^−skew. A skew of 0 is uniform.
// It inverts the distribution of the density x^−skew on [1, n+1), for a uniform u, and rounds down:
//
//	x = (n+1)^u                                if skew = 1
//	x = (1 + u·((n+1)^(1−skew) − 1))^(1/(1−skew))  otherwise
func zipf(random *rand.Rand, n int, skew float64) int {
	if skew == 0 {
		return random.IntN(n)
	}
	// This draw is made for any skew: the rows that a seed gives depend on it.
	rank := math.Pow(float64(n)+1, random.Float64())
	if skew != 1 {
		rank = math.Pow(1+random.Float64()*(math.Pow(float64(n)+1, 1-skew)-1), 1/(1-skew))
	}
	return max(1, min(int(rank), n)) - 1
}

func textFields(names ...string) (fields []table.Field) {
	for _, name := range names {
		fields = append(fields, table.Field{Name: name, Kind: table.Text})
	}
	return fields
}

// Triples is a triadic context: rows of an object, an attribute and a condition.
type Triples struct {
	Sample
	Sizes [3]int
	Skew  float64
	// Full gives the combinations in turn. Otherwise each triple is drawn by itself, so some repeat.
	Full bool
}

// Contexts are the three synthetic contexts on which Zudin, Gnatyshak and Ignatov
// tried MapReduce triclustering (CLA 2015).
var Contexts = []Triples{
	{Sample: Sample{Rows: 20_000}, Sizes: [3]int{25, 25, 25}},
	{Sample: Sample{Rows: 100_000}, Sizes: [3]int{50, 50, 50}},
	{Sample: Sample{Rows: 1_000_000}, Sizes: [3]int{100, 100, 100}, Full: true},
}

// Table returns the triples.
func (p Triples) Table(session *mr.Session) table.Result {
	return table.Result{Fields: textFields("object", "attribute", "condition"), Batches: triples.Apply(session, p)}
}

var triples = mr.DefineSource("generate.triples", func(p Triples) mr.Flow[table.Batch] {
	return p.rows(3, func(random *rand.Rand, i int, row *table.Row) {
		values := [3]int{i / p.Sizes[2] / p.Sizes[1], i / p.Sizes[2] % p.Sizes[1], i % p.Sizes[2]}
		for axis, prefix := range [3]string{"g", "m", "b"} {
			if !p.Full {
				values[axis] = zipf(random, p.Sizes[axis], p.Skew)
			}
			row.Text(prefix + strconv.Itoa(values[axis]+1))
		}
	})
})

// Points is a mixture of unit Gaussians, whose centres are drawn with a standard deviation of Spread.
type Points struct {
	Sample
	Dimensions, Clusters int
	Spread               float64
	// Labelled adds the column label, which names each point's cluster.
	Labelled bool
}

// Table returns the points, or an error if their centres do not fit in memory.
func (p Points) Table(session *mr.Session) (table.Result, error) {
	const overheadRows = 64 // for the columns' names and buffers
	if err := session.Fit("the centres", 8*float64(p.Dimensions)*(float64(p.Clusters)+overheadRows)); err != nil {
		return table.Result{}, err
	}
	fields := make([]table.Field, p.Dimensions)
	for i := range fields {
		fields[i] = table.Field{Name: "x" + strconv.Itoa(i+1), Kind: table.Float}
	}
	if p.Labelled {
		fields = append(fields, textFields("label")...)
	}
	return table.Result{Fields: fields, Batches: points.Apply(session, p)}, nil
}

var points = mr.DefineSource("generate.points", func(p Points) mr.Flow[table.Batch] {
	centres := make([]float64, p.Clusters*p.Dimensions)
	random := new(rowRandom).forRow(p.Seed, math.MaxUint64)
	for i := range centres {
		centres[i] = p.Spread * random.NormFloat64()
	}
	return p.rows(p.Dimensions, func(random *rand.Rand, _ int, row *table.Row) {
		cluster := random.IntN(p.Clusters)
		for _, centre := range centres[cluster*p.Dimensions:][:p.Dimensions] {
			row.Float(math.Round((centre+random.NormFloat64())*1e6) / 1e6)
		}
		if p.Labelled {
			row.Text("class" + strconv.Itoa(cluster+1))
		}
	})
})

// Graph is a list of edges without loops, of which some may repeat. Low numbers are linked to most.
type Graph struct {
	Sample
	Nodes int // at least 2
	Skew  float64
}

// Table returns the edges.
func (p Graph) Table(session *mr.Session) table.Result {
	return table.Result{Fields: textFields("source", "target"), Batches: graph.Apply(session, p)}
}

var graph = mr.DefineSource("generate.graph", func(p Graph) mr.Flow[table.Batch] {
	return p.rows(2, func(random *rand.Rand, _ int, row *table.Row) {
		source, target := random.IntN(p.Nodes-1), zipf(random, p.Nodes, p.Skew)
		if source >= target {
			source++
		}
		row.Text(strconv.Itoa(source)).Text(strconv.Itoa(target))
	})
})

// Text is documents of made-up words, of which the short ones are the commonest.
type Text struct {
	Sample
	Words, Vocabulary int // in a document, and in all
	Skew              float64
}

// Table returns the documents, or an error if a batch of them does not fit in memory.
func (p Text) Table(session *mr.Session) (table.Result, error) {
	if err := session.Fit("a batch of lines", 1e5*float64(p.Words)); err != nil {
		return table.Result{}, err
	}
	return table.Result{Fields: textFields("text"), Batches: text.Apply(session, p)}, nil
}

var text = mr.DefineSource("generate.text", func(p Text) mr.Flow[table.Batch] {
	const consonants, vowels = "tnrslkmdpbgvfzhj", "aeiou"
	const syllables = len(consonants) * len(vowels)
	return p.rows(p.Words, func(random *rand.Rand, _ int, row *table.Row) {
		document := make([]byte, 0, 8*p.Words)
		for range p.Words {
			// A word spells its rank in bijective base 80, with a syllable for each digit.
			for rank := zipf(random, p.Vocabulary, p.Skew) + 1; rank > 0; rank = (rank - 1) / syllables {
				syllable := (rank - 1) % syllables
				document = append(document, consonants[syllable%len(consonants)], vowels[syllable%len(vowels)])
			}
			document = append(document, ' ')
		}
		row.Text(string(document[:len(document)-1]))
	})
})

// Lines returns the documents of a [Text] table as plain lines.
func Lines(documents table.Result) mr.Dataset[byte] {
	return documentLines.Apply(documents.Batches, mr.None{})
}

var documentLines = mr.Define("generate.lines", func(_ mr.None, batches mr.Flow[table.Batch]) mr.Flow[byte] {
	return mr.FlatMap(batches, func(batch table.Batch, out *mr.Out[byte]) {
		out.EmitBlock([]byte(strings.Join(batch.Columns[0].Text, "\n") + "\n"))
	})
})
