// Package indexfile writes and reads the sections of a saved index, which docs/methods/text.md describes.
//
// The terms and the text are each a section of records in order of key, cut into blocks. A second
// section, the guide, holds each block's first key, so a search reads only the blocks that it needs.
package indexfile

import (
	"context"
	"encoding/binary"
	"io"
	"sort"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
)

// blockBytes is about how much of a section is read to find one record in it.
var blockBytes = threshold.Size{Normal: 32 << 10, Tiny: 48}

// The sections.
const (
	lengthsSection = "lengths"
	termsSection   = "terms"
	textSection    = "text"
)

// LengthBytes is the size of a row's entry in the section of lengths.
const LengthBytes = 4

// An indexBlock is whole records of a section that is in order of key.
type indexBlock struct {
	key   uint64 // of the first record
	bytes []byte
}

// add appends a record, which is a number and some fields, and emits the block when it is full.
func (s *indexBlock) add(out *mr.Out[indexBlock], key, number uint64, fields ...string) {
	if len(s.bytes) == 0 {
		s.key = key
	}
	s.bytes = binary.AppendUvarint(s.bytes, number)
	for _, field := range fields {
		s.bytes = appendField(s.bytes, field)
	}
	if len(s.bytes) >= blockBytes.Get() {
		s.flush(out)
	}
}

func (s *indexBlock) flush(out *mr.Out[indexBlock]) {
	if len(s.bytes) > 0 {
		out.Emit(*s)
	}
	s.bytes = s.bytes[:0]
}

func appendField(record []byte, field string) []byte {
	return append(binary.AppendUvarint(record, uint64(len(field))), field...)
}

// cutRecord takes the first record off a block. It reports whether the bytes were valid.
func cutRecord(rest *[]byte, number *uint64, fields ...*[]byte) bool {
	value, size := binary.Uvarint(*rest)
	if size <= 0 {
		return false
	}
	*number = value
	*rest = (*rest)[size:]
	for _, field := range fields {
		length, size := binary.Uvarint(*rest)
		if size <= 0 || length > uint64(len(*rest)-size) {
			return false
		}
		*field = (*rest)[size:][:length]
		*rest = (*rest)[size:][length:]
	}
	return true
}

// A guide is the section that holds the key and the end of each block of another.
const (
	guideSuffix = ".guide"
	guideEntry  = 16
)

func writeBlocks(ctx context.Context, w *model.Writer, name string, indexBlocks mr.Dataset[indexBlock]) error {
	var guide []byte
	var end uint64
	section := w.Section(name)
	err := indexBlocks.Each(ctx, func(block []indexBlock) error {
		for _, s := range block {
			if _, err := section.Write(s.bytes); err != nil {
				return err
			}
			end += uint64(len(s.bytes))
			guide = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(guide, s.key), end)
		}
		return nil
	})
	if err == nil {
		_, err = w.Section(name + guideSuffix).Write(guide)
	}
	return err
}

// A blockSection is a section of blocks with its guide, open for reading.
type blockSection struct {
	file    *model.File
	section *io.SectionReader
	guide   []byte
}

func openBlockSection(file *model.File, name string) (*blockSection, error) {
	section, err := file.Section(name)
	if err != nil {
		return nil, err
	}
	guide, err := file.Section(name + guideSuffix)
	if err != nil {
		return nil, err
	}
	g := &blockSection{file, section, make([]byte, guide.Size())}
	_, err = io.ReadFull(guide, g.guide)
	return g, err
}

func (g *blockSection) key(i int) uint64 { return binary.LittleEndian.Uint64(g.guide[i*guideEntry:]) }

func (g *blockSection) end(i int) uint64 {
	if i < 0 {
		return 0
	}
	return binary.LittleEndian.Uint64(g.guide[i*guideEntry+8:])
}

// blocksUpTo returns the number of blocks whose first key is at most key.
func (g *blockSection) blocksUpTo(key uint64) int {
	return sort.Search(len(g.guide)/guideEntry, func(i int) bool { return g.key(i) > key })
}

// read returns block i, in the buffer if it fits.
func (g *blockSection) read(i int, buffer []byte) ([]byte, error) {
	start, end := g.end(i-1), g.end(i)
	if start >= end || end > uint64(g.section.Size()) {
		return nil, g.file.Damaged("a guide does not fit its section")
	}
	if uint64(cap(buffer)) < end-start {
		buffer = make([]byte, end-start)
	}
	buffer = buffer[:end-start]
	_, err := g.section.ReadAt(buffer, int64(start))
	return buffer, err
}
