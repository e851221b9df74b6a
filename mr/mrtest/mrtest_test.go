package mrtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/mr/mrtest"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

var numbers = mr.DefineSource("numbers", func(failFrom int) mr.Flow[int] {
	return mr.Generate(9, func(t *mr.Task, out *mr.Out[int]) error {
		if t.Partition() >= failFrom {
			return fmt.Errorf("partition %d is bad", t.Partition())
		}
		for i := range 50_000 {
			out.Emit(t.Partition()*50_000 + i)
		}
		return nil
	})
})

var countNames = mr.Define("countNames", func(names mr.Shared[string], in mr.Flow[int]) mr.Flow[mr.Pair[string, int64]] {
	return mr.Count(mr.MapPartitions(mr.Spread(in, 4), func(t *mr.Task, in mr.In[int], out *mr.Out[string]) error {
		names := names.Get(t)
		for n := range in.Records() {
			out.Emit(names[n%len(names)])
		}
		return nil
	}))
})

func TestSame(t *testing.T) {
	counts := mrtest.Same(t, func(session *mr.Session) ([]mr.Pair[string, int64], error) {
		names, err := mr.BroadcastSlice(t.Context(), session, []string{"a", "b", "c"})
		if err != nil {
			return nil, err
		}
		return countNames.Apply(numbers.Apply(session, 9), names).Collect(t.Context())
	})
	if len(counts) != 3 || counts[0].Value != 150_000 {
		t.Errorf("got %v, want 150000 of each of three names", counts)
	}
}

func TestSameWithADatasetsBroadcast(t *testing.T) {
	want := make([]string, 2000)
	for i := range want {
		want[i] = fmt.Sprintf("%3000d", i)
	}
	counts := mrtest.Same(t, func(session *mr.Session) ([]mr.Pair[string, int64], error) {
		names, err := mr.Broadcast(t.Context(), mr.FromSlice(session, want).Dataset)
		if err != nil {
			return nil, err
		}
		return countNames.Apply(mr.FromSlice(session, []int{1234}).Dataset, names).Collect(t.Context())
	})
	if len(counts) != 1 || counts[0].Key != want[1234] {
		t.Errorf("got %d names, or the wrong one", len(counts))
	}
}

func TestSameErrorIsTheLowestPartitions(t *testing.T) {
	err := mrtest.SameError(t, func(session *mr.Session) error {
		_, err := numbers.Apply(session, 4).Collect(t.Context())
		return err
	})
	if err.Error() != "partition 4 is bad" {
		t.Errorf("got %q", err)
	}
}

var oversized = mr.DefineSource("oversized", func(mr.None) mr.Flow[int] {
	return mr.Generate(1, func(*mr.Task, *mr.Out[int]) error {
		return fmt.Errorf("row 3: %w", &mr.MemoryError{What: "the counts", Need: 1<<30 + 1, Budget: 1 << 30})
	})
})

func TestAMemoryErrorKeepsItsTypeInEveryProcess(t *testing.T) {
	got := mrtest.Same(t, func(session *mr.Session) (mr.MemoryError, error) {
		_, err := oversized.Apply(session, mr.None{}).Collect(t.Context())
		if cause, ok := errors.AsType[*mr.MemoryError](err); ok && err.Error() == "row 3: "+cause.Error() {
			return *cause, nil
		}
		return mr.MemoryError{}, err
	})
	if got.Error() != "the counts would take over 1.0 GiB, and the memory budget is 1.0 GiB" {
		t.Errorf("got %q", got.Error())
	}
}

var offset int

var leaky = mr.Define("leaky", func(_ mr.None, in mr.Flow[int]) mr.Flow[int] {
	return mr.Map(in, func(n int) int { return n + offset })
})

// A spy notes why a test was stopped.
type spy struct {
	testing.TB
	reason chan string
}

func (s spy) Fatalf(format string, args ...any) {
	s.reason <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestSameCatchesTheDriversVariables(t *testing.T) {
	offset = 1
	s := spy{t, make(chan string, 1)}
	go func() {
		defer close(s.reason)
		mrtest.Same(s, func(session *mr.Session) ([]int, error) {
			return leaky.Apply(mr.FromSlice(session, []int{1}).Dataset, mr.None{}).Collect(t.Context())
		})
	}()
	if reason := <-s.reason; !strings.Contains(reason, "a child process (+) differ") {
		t.Errorf("the test was stopped with %q", reason)
	}
}

var exits = mr.DefineSource("exits", func(status int) mr.Flow[int] {
	return mr.Generate(1, func(*mr.Task, *mr.Out[int]) error {
		fmt.Println("a task may print")
		os.Exit(status)
		return nil
	})
})

func TestAProcessThatEndsIsReported(t *testing.T) {
	e, err := mrtest.NewEngine(local.Options{})
	if err != nil {
		t.Fatal(err)
	}
	session := mr.Open(e)
	defer session.Close()
	_, err = exits.Apply(session, 3).Collect(t.Context())
	if want := "job exits: the task process ended (exit status 3)"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func ExampleNewEngine() {
	e, err := mrtest.NewEngine(local.Options{Workers: 2})
	if err != nil {
		panic(err)
	}
	session := mr.Open(e)
	defer session.Close()

	offset = 100 // The child process never sees this.
	fmt.Println(leaky.Apply(mr.FromSlice(session, []int{1, 2}).Dataset, mr.None{}).Collect(context.Background()))
	// Output: [1 2] <nil>
}

// keepsLoans reads a block after its loop has ended, which happens to work on small input.
var keepsLoans = mr.Define("keepsLoans", func(_ mr.None, in mr.Flow[[]int]) mr.Flow[int] {
	return mr.MapPartitions(in, func(_ *mr.Task, in mr.In[[]int], out *mr.Out[int]) error {
		var kept []int
		for block := range in.Blocks() {
			kept = block[0]
		}
		out.EmitBlock(kept)
		return nil
	})
})

func TestSameCatchesAKeptLoan(t *testing.T) {
	s := spy{t, make(chan string, 1)}
	go func() {
		defer close(s.reason)
		mrtest.Same(s, func(session *mr.Session) ([]int, error) {
			return keepsLoans.Apply(mr.FromSlice(session, [][]int{{1, 2}}).Dataset, mr.None{}).Collect(t.Context())
		})
	}()
	if reason := <-s.reason; !strings.Contains(reason, "when its loan ends (+) differ") {
		t.Errorf("the test was stopped with %q", reason)
	}
}
