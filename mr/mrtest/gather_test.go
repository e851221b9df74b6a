package mrtest_test

import (
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

// A meteredCluster runs a stage that merges as so many tasks of a child process, and counts the bytes that reach the driver.
type meteredCluster struct {
	engine.Engine
	tasks, received int
}

func newCluster(t *testing.T, tasks int) *meteredCluster {
	t.Helper()
	// The child engine makes a task of each range, and cuts four for each worker.
	child, err := mrtest.NewEngine(local.Options{Workers: tasks / 4, Memory: 4 << 30})
	if err != nil {
		t.Fatal(err)
	}
	return &meteredCluster{Engine: child, tasks: tasks}
}

func (c *meteredCluster) Tasks(_ context.Context, partitions int) (int, error) {
	return min(c.tasks, partitions), nil
}

func (c *meteredCluster) Collect(ctx context.Context, stage *engine.Stage, each func([]byte) error) (engine.Counters, error) {
	return c.Engine.Collect(ctx, stage, func(block []byte) error {
		c.received += len(block)
		return each(block)
	})
}

type sumShape struct {
	Partitions, Width int
	// Grows starts the sum empty, so that its size is unknown before the first run.
	Grows bool
}

type sumAndCount = mr.Both[[]float64, int]

var wideSum = mr.DefineSource("test.wide-sum", func(s sumShape) mr.Flow[sumAndCount] {
	seeds := mr.Generate(s.Partitions, func(t *mr.Task, out *mr.Out[int]) error {
		out.Emit(t.Partition())
		return nil
	})
	floats := mr.VectorSum[int](s.Width, nil)
	if s.Grows {
		floats.Zero = nil
	}
	floats.Add = func(_ *mr.Task, sum *[]float64, seeds []int) {
		random := rand.New(rand.NewPCG(uint64(seeds[0]), 0))
		*sum = make([]float64, s.Width)
		for i := range *sum {
			(*sum)[i] = random.NormFloat64()
		}
	}
	return mr.AggregateBoth(seeds, floats, mr.Aggregator[int, int]{
		Exact: true,
		Add:   func(_ *mr.Task, n *int, seeds []int) { *n += len(seeds) },
		Merge: func(n, later *int) { *n += *later },
	})
})

// sumOnCluster sums twice, checks the bits, and returns the bytes that reached the driver each time and the number of stages.
func sumOnCluster(t *testing.T, shape sumShape, tasks int) (received [2]int, stages int) {
	t.Helper()
	embedded := mr.Open(local.New(local.Options{Workers: 1}))
	defer embedded.Close()
	want, err := wideSum.Apply(embedded, shape).One(t.Context())
	if err != nil || want.Second != shape.Partitions {
		t.Fatalf("counted %d partitions of %d (%v)", want.Second, shape.Partitions, err)
	}
	metered := newCluster(t, tasks)
	session := mr.Open(metered)
	defer session.Close()
	for run := range received {
		metered.received = 0
		got, err := wideSum.Apply(session, shape).One(t.Context())
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v on %d tasks differs from the embedded sum (%v)", shape, tasks, err)
		}
		received[run] = metered.received
	}
	return received, len(session.Stages())
}

func TestLargeSumsMergeBeforeTheDriver(t *testing.T) {
	for _, partitions := range []int{64, 201} {
		shape := sumShape{Partitions: partitions, Width: 1000 * 5}
		few, _ := sumOnCluster(t, shape, 8)
		many, _ := sumOnCluster(t, shape, 64)
		if 2*many[0] >= 3*few[0] {
			t.Errorf("the driver took %d bytes from 8 tasks and %d from 64", few[0], many[0])
		}
	}
}

func TestASumThatGrowsMergesEarlyFromItsSecondRun(t *testing.T) {
	if received, _ := sumOnCluster(t, sumShape{Partitions: 100, Width: 5000, Grows: true}, 64); 4*received[1] > received[0] {
		t.Errorf("the driver took %v bytes", received)
	}
}

func TestSmallSumsTakeOneStage(t *testing.T) {
	if _, stages := sumOnCluster(t, sumShape{Partitions: 100, Width: 100}, 64); stages != 1 {
		t.Errorf("there were %d stages", stages)
	}
}

func TestKMeansSendsTheDriverNoMoreFromManyTasks(t *testing.T) {
	const k, width, partitions = 1000, 4, 64
	random := rand.New(rand.NewPCG(1, 0))
	points := make([]float64, partitions*k*width)
	for i := range points {
		points[i] = random.Float64()
	}
	fit := func(tasks int) (sse float64, received int) {
		metered := newCluster(t, tasks)
		session := mr.Open(metered)
		defer session.Close()
		blocks, err := mr.FromPartitions(t.Context(), session, func(yield func([]table.Block, error) bool) {
			for p := range partitions {
				if !yield([]table.Block{{Len: k, First: int64(p*k + 1), Numbers: points[p*k*width:][:k*width]}}, nil) {
					return
				}
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		data := table.Data{Blocks: blocks.Dataset, Numbers: []string{"a", "b", "c", "d"}, Width: width}
		centres := slices.Collect(slices.Chunk(points[:k*width], width))
		result, err := cluster.KMeans(t.Context(), data, cluster.KMeansOptions{Centres: centres, Iterations: 3})
		if err != nil {
			t.Fatal(err)
		}
		return result.SSE, metered.received
	}
	want, few := fit(8)
	got, many := fit(64)
	t.Logf("the driver took %d bytes from 8 tasks and %d from 64", few, many)
	if got != want || 2*many >= 3*few {
		t.Errorf("the SSE is %v and %v; or the bytes grew by half", want, got)
	}
}
