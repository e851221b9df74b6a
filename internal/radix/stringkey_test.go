package radix_test

import (
	"encoding/binary"
	"testing"

	"github.com/quarry/quarry/internal/radix"
)

func TestStringKeyIsTheFirstEightBytes(t *testing.T) {
	const text = "\xffbcdefghij"
	for n := range len(text) + 1 {
		var padded [8]byte
		copy(padded[:], text[:n])
		if got, want := radix.StringKey(text[:n]), binary.BigEndian.Uint64(padded[:]); got != want {
			t.Errorf("the key of %q is %x, want %x", text[:n], got, want)
		}
	}
}
