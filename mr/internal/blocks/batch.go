package blocks

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/quarry/quarry/mr/engine"
)

// BatchBytes is about how many bytes of blocks travel between processes together.
// It is under the size at which a JVM gives an array a region of its own.
const BatchBytes = 256 << 10

const headerBytes = 24

// Append adds a block to a batch. Batches that are joined make a batch.
func Append(batch []byte, at Address, block []byte) []byte {
	batch = binary.LittleEndian.AppendUint32(batch, uint32(at.From))
	batch = binary.LittleEndian.AppendUint32(batch, uint32(at.To))
	batch = binary.LittleEndian.AppendUint64(batch, uint64(at.Sequence))
	batch = binary.LittleEndian.AppendUint64(batch, uint64(len(block)))
	return append(batch, block...)
}

// Scan passes each block in a stream of batches to a function that may not keep it.
// The block starts on a 64-byte boundary.
func Scan(batches io.Reader, each func(at Address, block []byte) error) error {
	var header [headerBytes]byte
	var block []byte
	for {
		if _, err := io.ReadFull(batches, header[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		at := Address{
			From:     int32(binary.LittleEndian.Uint32(header[0:])),
			To:       int32(binary.LittleEndian.Uint32(header[4:])),
			Sequence: int64(binary.LittleEndian.Uint64(header[8:])),
		}
		engine.Resize(&block, int(binary.LittleEndian.Uint64(header[16:])))
		if _, err := io.ReadFull(batches, block); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		if err := each(at, block); err != nil {
			return err
		}
	}
}
