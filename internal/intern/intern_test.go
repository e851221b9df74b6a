package intern_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
)

func TestIDsMatchAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table intern.Table
	for range 2 {
		keys := make([]string, 50_000)
		for i := range keys {
			// Zero bytes and shared starts are what an inline key could confuse.
			keys[i] = strings.Repeat([]string{"\x00", "\xff"}[random.IntN(2)], random.IntN(20)) + strconv.Itoa(random.IntN(900))[1:]
		}
		ids, want := make([]uint32, len(keys)), map[string]uint32{}
		table.Reset()
		table.Add(ids, keys)
		for i, key := range keys {
			if _, seen := want[key]; !seen {
				want[key] = uint32(len(want))
			}
			if ids[i] != want[key] || table.Key(ids[i]) != key {
				t.Fatalf("%q has id %d, want %d", key, ids[i], want[key])
			}
		}
		table.Find(ids, []string{"new", strings.Repeat("new", 9), keys[7]})
		if ids[0] != intern.Absent || ids[1] != intern.Absent || ids[2] != want[keys[7]] || table.Len() != len(want) {
			t.Errorf("found %v among %d keys", ids[:3], table.Len())
		}
	}
}

// Keys of every length that differ in one byte, wherever it lies among the windows, or past them.
func TestLongKeysThatDifferInOneByteStayApart(t *testing.T) {
	var keys []string
	for length := 14; length <= 100; length++ {
		for at := range length {
			keys = append(keys, strings.Repeat("a", at)+"b"+strings.Repeat("a", length-at-1))
		}
	}
	var table intern.Table
	ids := make([]uint32, len(keys))
	for range 2 {
		table.Add(ids, keys)
		for i, id := range ids {
			if int(id) != i {
				t.Fatalf("%q has id %d, want %d", keys[i], id, i)
			}
		}
	}
}

// A table that was sent between tasks has no spare capacity for a window to read.
func TestATableThatHasTravelledFindsItsLastKey(t *testing.T) {
	keys, ids := []string{strings.Repeat("a", 16), strings.Repeat("a", 64)}, make([]uint32, 2)
	var table intern.Table
	table.Add(ids, keys[:1])
	c, err := codec.For[intern.Table]()
	if err != nil {
		t.Fatal(err)
	}
	table = codec.Clone(c, table)[0]
	table.Find(ids, keys)
	if ids[0] != 0 || ids[1] != intern.Absent {
		t.Errorf("found %v", ids)
	}
	table.Add(ids, keys)
	if ids[0] != 0 || ids[1] != 1 || table.Key(0) != keys[0] || table.Key(1) != keys[1] {
		t.Errorf("added %v", ids)
	}
}
