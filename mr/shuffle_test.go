package mr_test

import (
	"hash/fnv"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

// TestWithTinyThresholds makes small inputs spill, flush their combiners and collide in their hashes.
func TestWithTinyThresholds(t *testing.T) {
	threshold.Shrink(t)
	t.Run("groups", TestGroupsKeepTheInputOrder)
	t.Run("slices", TestReduceSlicesGivesWholeGroups)
	t.Run("join", TestCountSumAndJoin)
	t.Run("cogroup", TestCoGroupSeesKeysOfEitherSide)
	t.Run("sort", TestSortAndTopAreStable)
	t.Run("shuffle", TestShufflesKeepTheOrderOfEachPartition)
}

// A wordKey is 28 bytes, which takes every step of the hash for pointer-free keys. Its last word alone tells it apart.
type wordKey [7]uint32

func wordKeyOf(key string) wordKey {
	hash := fnv.New32a()
	hash.Write([]byte(key))
	return wordKey{6: hash.Sum32()}
}

type wordList = mr.Pair[wordKey, []float64]

var listBySlices = mr.Define("test.slices", func(_ mr.None, in mr.Flow[reading]) mr.Flow[wordList] {
	singles := mr.Map(in, func(r reading) wordList { return wordList{Key: wordKeyOf(r.Key), Value: []float64{r.Value}} })
	return mr.ReduceSlices(singles, func(key wordKey, values [][]float64, out *mr.Out[wordList]) {
		mr.Emit(out, key, slices.Concat(values...))
	})
})

func TestReduceSlicesGivesWholeGroups(t *testing.T) {
	for _, s := range shapes {
		want := map[wordKey][]float64{}
		for key, values := range s.groups() {
			want[wordKeyOf(key)] = values
		}
		equal(t, asMap(t, everywhere(t, on(listBySlices, s, mr.None{}))), want)
	}
}

const targets = 3

func targetOf(r reading) int { return len(r.Key) % targets }

var shuffleValues = mr.Define("test.shuffle", func(_ mr.None, in mr.Flow[reading]) mr.Flow[float64] {
	return mr.Shuffle(in, targets, func(_ *mr.Task, in mr.In[reading], out *mr.Shuffler[float64]) error {
		for r := range in.Records() {
			out.Emit(targetOf(r), r.Value)
		}
		return nil
	})
})

// A repeatedValue is a row of its own length, and then copies of one value.
type repeatedValue []float64

var shuffleRows = mr.Define("test.rows", func(_ mr.None, in mr.Flow[reading]) mr.Flow[float64] {
	shuffled := mr.ShuffleRows(in, targets, func(_ *mr.Task, in mr.In[reading], out *mr.RowShuffler[repeatedValue, float64]) error {
		for r := range in.Records() {
			row := out.NewRow(targetOf(r), 2+len(r.Key))
			for i := range row {
				row[i] = r.Value
			}
			row[0] = float64(len(row))
		}
		return nil
	})
	return mr.FlatMap(shuffled, func(rows mr.Rows[repeatedValue, float64], out *mr.Out[float64]) {
		rest := rows.Values
		for range rows.Len {
			width := int(rest[0])
			out.Emit(rest[width-1])
			rest = rest[width:]
		}
	})
})

func TestShufflesKeepTheOrderOfEachPartition(t *testing.T) {
	for _, s := range shapes {
		all := s.all()
		slices.SortStableFunc(all, func(a, b reading) int { return targetOf(a) - targetOf(b) })
		var want []float64
		for _, r := range all {
			want = append(want, r.Value)
		}
		equal(t, everywhere(t, on(shuffleValues, s, mr.None{})), want)
		equal(t, everywhere(t, on(shuffleRows, s, mr.None{})), want)
	}
}
