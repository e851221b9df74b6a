package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errPageLimit = errors.New("a Parquet page is over the limit of 512 MiB")

// A Source reads pages from a file for the column readers of one goroutine, which share its buffers.
type Source struct {
	File io.ReaderAt
	// Admit, if set, may refuse a page of so many bytes and values before memory is set aside for it.
	Admit  func(bytes, values int) error
	packed []byte
	zstd   *zstd.Decoder

	indices  [batchSize]int32
	gathered [batchSize]uint64
}

// pages is what remains of a chunk.
type pages struct {
	source *Source
	Chunk
}

// sized returns a buffer of n bytes with padding after it. The contents are lost.
func sized(buffer []byte, n int) []byte { return slices.Grow(buffer[:0], n+padding)[:n] }

// nextHeader reads a page's header, after which the page must be read or skipped.
func (p *pages) nextHeader() (header format.PageHeader, err error) {
	if p.Bytes == 0 {
		return header, damaged("a column has too few values")
	}
	// A header does not say how long it is, and may hold long statistics.
	for window := int64(256); ; window *= 16 {
		p.source.packed = sized(p.source.packed, int(min(window, p.Bytes)))
		if err := readAt(p.source.File, p.source.packed, p.Offset); err != nil {
			return header, err
		}
		header = format.PageHeader{}
		if n, err := decodeThrift(p.source.packed, &header); err == nil {
			p.advance(n)
			break
		}
		if window >= min(p.Bytes, maxHeaderBytes) {
			return header, damaged("a page's header cannot be read")
		}
	}
	switch {
	case header.CompressedPageSize < 0 || int64(header.CompressedPageSize) > p.Bytes || header.UncompressedPageSize < 0:
		return header, damaged("a page is longer than its column")
	case max(header.CompressedPageSize, header.UncompressedPageSize) > maxPageBytes:
		return header, errPageLimit
	}
	return header, nil
}

func (p *pages) advance(n int) {
	p.Offset += int64(n)
	p.Bytes -= int64(n)
}

// read returns the page of the last header, decompressed into buffer.
func (p *pages) read(buffer []byte, header *format.PageHeader) ([]byte, error) {
	if admit := p.source.Admit; admit != nil {
		values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues)
		if err := admit(int(max(header.UncompressedPageSize, header.CompressedPageSize)), int(values)); err != nil {
			return nil, err
		}
	}
	stored := p.Codec == format.Uncompressed
	levels := 0
	if v2, ok := header.DataPageHeaderV2.Get(); ok {
		levels = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0 || levels > int(min(header.CompressedPageSize, header.UncompressedPageSize)) {
			return nil, damaged("a page's levels are longer than the page")
		}
		stored = stored || v2.IsCompressed.Valid && !v2.IsCompressed.V || levels == int(header.CompressedPageSize)
	}
	into := &p.source.packed
	if stored {
		into = &buffer
	}
	*into = sized(*into, int(header.CompressedPageSize))
	packed := *into
	if err := readAt(p.source.File, packed, p.Offset); err != nil {
		return nil, err
	}
	p.advance(len(packed))
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(packed) {
		return nil, damaged("a page fails its checksum")
	}
	if stored {
		return packed, nil
	}
	size := int(header.UncompressedPageSize)
	page, err := p.decompress(append(buffer[:0], packed[:levels]...), packed[levels:], size-levels)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, fmt.Errorf("the Parquet compression %s cannot be read; save the file with snappy or zstd", p.Codec)
	}
	if err != nil || len(page) != size {
		return nil, damaged("a page cannot be decompressed")
	}
	return slices.Grow(page, padding), nil
}

// decompress appends what should be size bytes. Memory is set aside for no more than the packed bytes could give.
func (p *pages) decompress(dst, packed []byte, size int) (_ []byte, err error) {
	const blockRatio = 256 // beyond both snappy and LZ4
	start := len(dst)
	dst = slices.Grow(dst, min(size, blockRatio*len(packed))+padding)
	target := dst[start:min(start+size, cap(dst))]
	var stream io.Reader
	switch p.Codec {
	case format.Snappy:
		if claimed, err := s2.DecodedLen(packed); err != nil || claimed != len(target) {
			return nil, ErrDamaged
		}
		_, err = s2.Decode(target, packed)
		return dst[:start+len(target)], err
	case format.Lz4Raw:
		n, err := lz4.UncompressBlock(packed, target)
		return dst[:start+n], err
	case format.Zstd:
		if p.source.zstd == nil {
			p.source.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxPageBytes))
		}
		if err == nil && len(target) == size {
			return p.source.zstd.DecodeAll(packed, dst)
		}
		stream = p.source.zstd
		if err == nil {
			err = p.source.zstd.Reset(bytes.NewReader(packed))
		}
	case format.Gzip:
		stream, err = gzip.NewReader(bytes.NewReader(packed))
	case format.Brotli:
		stream = brotli.NewReader(bytes.NewReader(packed))
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		return nil, err
	}
	page := bytes.NewBuffer(dst)
	_, err = page.ReadFrom(io.LimitReader(stream, int64(size)+1))
	return page.Bytes(), err
}
