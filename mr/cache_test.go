package mr_test

import (
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
)

var readTwiceJob = mr.Define("test.read-twice", func(_ mr.None, in mr.Flow[int]) mr.Flow[int] {
	return mr.Union(mr.Partition(in, 1, func(*int) int { return 0 }), in)
})

func TestConsumedRecordsLastUntilTheirLastReader(t *testing.T) {
	cached := mr.FromSlice(testkit.Session(t), []int{1, 2})
	got, err := readTwiceJob.Apply(cached.Consume(), mr.None{}).Collect(t.Context())
	testkit.Check(t, err)
	if !slices.Equal(got, []int{1, 2, 1, 2}) {
		t.Errorf("got %v", got)
	}
	if _, err := cached.Collect(t.Context()); err == nil {
		t.Error("the records are still held")
	}
	cached.Release()
}
