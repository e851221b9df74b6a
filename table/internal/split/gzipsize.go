package split

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/quarry/quarry/mr/engine"
)

// inflatedSize returns the size of a gzip file's text, or 0 if that is in doubt or under least.
// The trailer holds only the last member's size, modulo 4 GiB. It is believed if the file has one
// member, and the ratio of its start predicts the same within a factor of two.
// Errors are left for the reading of the file to report.
func inflatedSize(files engine.FileSystem, f *File, least int64) int64 {
	file, err := files.Open(f.FileInfo)
	if err != nil {
		return 0
	}
	defer file.Close()
	var trailer [4]byte
	if n, _ := file.ReadAt(trailer[:], max(0, f.Size-4)); n < len(trailer) {
		return 0
	}
	size := int64(binary.LittleEndian.Uint32(trailer[:]))
	if size < least {
		return 0
	}
	sampled := min(f.Size, bufferBytes)
	inflated, _ := inflateStart(io.NewSectionReader(file, 0, sampled), 1<<32)
	predicted := float64(inflated) / float64(sampled) * float64(f.Size)
	if ratio := predicted / float64(size); ratio < 0.5 || ratio > 2 || predicted > 1<<32 || hasSecondMember(file, f.Size) {
		return 0
	}
	return size
}

func inflateStart(compressed io.Reader, most int64) (int64, error) {
	r, err := gzip.NewReader(compressed)
	if err != nil {
		return 0, err
	}
	return io.CopyN(io.Discard, r, most)
}

// hasSecondMember looks for a gzip header that something can be inflated from. The header's
// first bytes also occur by chance, once in 16 MB.
func hasSecondMember(file io.ReaderAt, size int64) bool {
	const (
		header       = "\x1f\x8b\x08"
		reservedBits = 0xe0
		proof        = 64 << 10
	)
	buffer := make([]byte, bufferBytes)
	for offset := int64(1); offset < size; offset += int64(len(buffer) - len(header)) {
		n, _ := file.ReadAt(buffer[:min(int64(len(buffer)), size-offset)], offset)
		for at := 0; ; at++ {
			found := bytes.Index(buffer[at:max(at, n-1)], []byte(header))
			if found < 0 {
				break
			}
			at += found
			if buffer[at+len(header)]&reservedBits != 0 {
				continue
			}
			start := offset + int64(at)
			if _, err := inflateStart(io.NewSectionReader(file, start, size-start), proof); err == nil || errors.Is(err, io.EOF) {
				return true
			}
		}
	}
	return false
}
