package blocks

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
)

func TestPackedBlocksComeBackWhole(t *testing.T) {
	noise := make([]byte, 5000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	sent := [][]byte{make([]byte, 100_000), bytes.Repeat([]byte("quarry"), 9000), noise, {7}, make([]byte, 300)}
	var compressor Compressor
	var batch []byte
	for i, block := range sent {
		batch = compressor.Append(batch, Address{Sequence: int64(i)}, block)
	}
	if len(batch) > 2*len(noise) {
		t.Errorf("the batch takes %d bytes", len(batch))
	}
	n := 0
	err := Scan(bytes.NewReader(batch), func(at Address, block []byte) error {
		if at.Sequence != int64(n) || !bytes.Equal(block, sent[n]) {
			t.Errorf("block %d has changed", n)
		}
		n++
		return nil
	})
	if err != nil || n != len(sent) {
		t.Errorf("%d of %d blocks came back: %v", n, len(sent), err)
	}
	err = Scan(bytes.NewReader(batch[:headerBytes]), func(Address, []byte) error { return nil })
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a batch that is cut short gives %v", err)
	}
}
