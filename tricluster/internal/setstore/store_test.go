package setstore

import (
	"reflect"
	"testing"

	"github.com/quarry/quarry/tricluster/internal/relation"
)

func TestEachAxisMustStayBelowTheSingletonBit(t *testing.T) {
	shape := &relation.Shape{Sizes: []int{1, 1}, Partitions: 2}
	got, err := NewLayout(shape, "sets", []int64{5, Singleton - 6, 7, 1})
	want := Layout{Bases: []uint32{0, 5, 0, 7}, Starts: []int{0, Singleton - 1}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if _, err := NewLayout(shape, "sets", []int64{1, 1, 5, Singleton - 5}); err == nil {
		t.Error("an axis of 8 GiB was taken")
	}
}
