package blocks

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/quarry/quarry/mr/engine"
)

// BatchBytes is about how many bytes of blocks travel between processes together.
// It is under the size at which a JVM gives an array a region of its own.
const BatchBytes = 256 << 10

const (
	headerBytes = 32
	// compressionPause is how many blocks travel as they are after one that did not shrink enough.
	compressionPause = 16
)

// Append adds a block to a batch. Batches that are joined make a batch.
func Append(batch []byte, at Address, block []byte) []byte {
	return appendStored(batch, at, len(block), block)
}

// appendStored adds a block of the given size, which is compressed if fewer bytes are stored.
func appendStored(batch []byte, at Address, size int, stored []byte) []byte {
	batch = binary.LittleEndian.AppendUint32(batch, uint32(at.From))
	batch = binary.LittleEndian.AppendUint32(batch, uint32(at.To))
	batch = binary.LittleEndian.AppendUint64(batch, uint64(at.Sequence))
	batch = binary.LittleEndian.AppendUint64(batch, uint64(size))
	batch = binary.LittleEndian.AppendUint64(batch, uint64(len(stored)))
	return append(batch, stored...)
}

// A Compressor compresses blocks on their way to or from the driver, where each byte is copied many times.
type Compressor struct {
	packed []byte
	pause  int
}

// Append adds a block to a batch, compressed if that saves a quarter.
func (p *Compressor) Append(batch []byte, at Address, block []byte) []byte {
	p.pause--
	if p.pause < 0 && s2.MaxEncodedLen(len(block)) > 0 {
		p.packed = s2.Encode(p.packed[:cap(p.packed)], block)
		if len(p.packed) < len(block)/4*3 {
			return appendStored(batch, at, len(block), p.packed)
		}
		p.pause = compressionPause
	}
	return Append(batch, at, block)
}

// Scan passes each block in a stream of batches to a function that may not keep it.
// The block starts on a 64-byte boundary.
func Scan(batches io.Reader, each func(at Address, block []byte) error) error {
	var header [headerBytes]byte
	var stored, unpacked []byte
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
		block := engine.Resize(&stored, int(binary.LittleEndian.Uint64(header[24:])))
		_, err := io.ReadFull(batches, block)
		if size := int(binary.LittleEndian.Uint64(header[16:])); err == nil && size > len(stored) {
			block, err = s2.Decode(engine.Resize(&unpacked, size), stored)
		}
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		if err := each(at, block); err != nil {
			return err
		}
	}
}
