package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

// shardsOf shuffles rows whose features are (i, sin i) and whose target is 1 + i mod 3.
func shardsOf(t *testing.T, rows int) (training *Training, shards []Shard) {
	t.Helper()
	threshold.Shrink(t)
	numbers := make([][]float64, rows)
	for i := range numbers {
		numbers[i] = []float64{float64(i), math.Sin(float64(i)), float64(1 + i%3)}
	}
	data, err := table.FromRows(testkit.Session(t), numbers)
	testkit.Check(t, err)
	prepared, err := learn.Prepare(t.Context(), learn.Examples{Data: data, Label: "c3"}, learn.Options{})
	testkit.Check(t, err)
	cached, err := Shuffle(t.Context(), prepared.Rows, 2, int64(rows), TargetScale{Mean: 2, Deviation: 0.5}, 1)
	testkit.Check(t, err)
	shards, err = cached.Collect(t.Context())
	testkit.Check(t, err)
	if len(shards) < 3 {
		t.Fatalf("there are only %d shards", len(shards))
	}
	return NewTraining(cached, []int{2, 4, 1}, Options{Epochs: 3, Seed: 1}), shards
}

func TestEachRowIsInOneShardAndShardsAreMixed(t *testing.T) {
	const rows = 600
	_, shards := shardsOf(t, rows)
	seen := make([]int, rows)
	for _, s := range shards {
		var mean float64
		for row := range slices.Chunk(s.values, 3) {
			i := int(row[0])
			seen[i]++
			mean += float64(i) / float64(s.rows)
			if row[1] != float32(math.Sin(float64(i))) || row[2] != float32(2*(i%3-1)) {
				t.Fatalf("row %d is %v", i, row)
			}
		}
		if len(s.values) != 3*s.rows || math.Abs(mean-rows/2) > 80 {
			t.Errorf("shard %d has %d values for %d rows, around row %v", s.number, len(s.values), s.rows, mean)
		}
	}
	if slices.Min(seen) != 1 || slices.Max(seen) != 1 {
		t.Errorf("rows occur from %d to %d times", slices.Min(seen), slices.Max(seen))
	}
}

func TestAnEpochIsTheWeightedMeanOfItsShards(t *testing.T) {
	const rows = 600
	training, shards := shardsOf(t, rows)
	for !training.Done() {
		want, wantLoss := make([]float64, len(training.params.state)), 0.0
		for _, s := range shards {
			var alone shardTrainer
			wantLoss += alone.run(training.params, s) / rows
			for i, x := range alone.state {
				want[i] += float64(x) * float64(s.rows) / rows
			}
		}
		loss, err := training.Epoch(t.Context())
		testkit.Check(t, err)
		if math.Abs(loss/wantLoss-1) > 1e-9 {
			t.Errorf("the loss is %v, want %v", loss, wantLoss)
		}
		for i, got := range training.params.state {
			if !(math.Abs(float64(got)-want[i]) <= 1e-5*(1+math.Abs(want[i]))) {
				t.Fatalf("value %d of the state is %v, want %v", i, got, want[i])
			}
		}
	}
}

func TestAdamFollowsItsDefinition(t *testing.T) {
	const rate, rows = 0.1, 4
	random := rand.New(rand.NewPCG(1, 1))
	trainer := shardTrainer{state: []float32{1, 0, 0}}
	weight, mean, square := 1.0, 0.0, 0.0
	for step := 1.0; step <= 5; step++ {
		g := random.NormFloat64()
		trainer.gradient = []float32{float32(g * rows)}
		trainer.adam(rate, int(step), rows)
		mean = 0.9*mean + 0.1*g
		square = 0.999*square + 0.001*g*g
		weight = weight*(1-rate*0.01) - rate*mean/(1-math.Pow(0.9, step))/math.Sqrt(square/(1-math.Pow(0.999, step)))
		if math.Abs(float64(trainer.state[0])-weight) > 1e-4 {
			t.Fatalf("after step %v the weight is %v, want %v", step, trainer.state[0], weight)
		}
	}
}
