package codec_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/testkit"
)

type padded struct {
	small uint8
	large float64
}

type everything struct {
	flag    bool
	pair    [2]padded
	names   [2]string
	text    string
	floats  []float64
	nested  [][]string
	nothing []struct{}
	lookup  map[string][]int32
	next    *everything
	when    time.Time
}

func roundTrip[T any](t *testing.T, records ...T) {
	t.Helper()
	c, err := codec.For[T]()
	testkit.Check(t, err)
	block := codec.Append(c, nil, records...)
	kept, _ := codec.Keep(c, new(codec.Arena), nil, records...)
	for _, got := range [][]T{codec.Decode(c, new(codec.Decoder[T]), block), codec.Clone(c, records...), kept} {
		if !reflect.DeepEqual(got, records) {
			t.Errorf("got %+v, want %+v", got, records)
		}
	}
	if !bytes.Equal(block, codec.Append(c, nil, records...)) {
		t.Error("equal records gave different bytes")
	}
}

func TestRecordsComeBack(t *testing.T) {
	roundTrip(t, padded{1, 2}, padded{3, 4})
	roundTrip(t, struct{}{}, struct{}{})
	roundTrip(t, "", "a", strings.Repeat("long", 5000))
	roundTrip(t, everything{}, everything{
		flag: true, pair: [2]padded{{1, 2}, {3, 4}}, names: [2]string{"a", "b"}, text: "é",
		floats: []float64{1, 2}, nested: [][]string{{"x"}, nil}, nothing: make([]struct{}, 3),
		lookup: map[string][]int32{"a": {1}, "b": nil, "c": {2, 3}},
		next:   &everything{lookup: map[string][]int32{}}, when: time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC),
	})
}

func TestLongSlicesAreAlignedViewsAndStringsAreCopies(t *testing.T) {
	c, err := codec.For[everything]()
	testkit.Check(t, err)
	block := codec.Append(c, make([]byte, 0, 1<<16), everything{text: "kept", floats: make([]float64, 500)})
	got := codec.Decode(c, new(codec.Decoder[everything]), block)[0]
	offset := uintptr(unsafe.Pointer(&got.floats[0])) - uintptr(unsafe.Pointer(&block[0]))
	clear(block)
	if offset%64 != 0 || offset > uintptr(len(block)) || got.text != "kept" {
		t.Errorf("the slice is at %d and the string is %q", offset, got.text)
	}
}

func TestKeysIgnorePadding(t *testing.T) {
	keys, err := codec.KeysFor[padded]()
	testkit.Check(t, err)
	pair := []padded{{1, 2}, {1, 2}}
	codec.Bytes(pair)[3] = 0xff
	var restored padded
	keys.Restore(&restored, keys.View(&pair[0]), false)
	if keys.View(&pair[0]) != keys.View(&pair[1]) || restored != pair[1] {
		t.Errorf("padding changed a key, which came back as %v", restored)
	}
	if _, err := codec.KeysFor[*int](); err == nil {
		t.Error("a pointer was taken as a key")
	}
}
