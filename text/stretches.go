package text

import (
	"context"
	"encoding/binary"
	"io"
	"sort"

	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
)

// stretchBytes is about how much of a section is read to find one record in it.
const stretchBytes = 32 << 10

// A stretch is whole records of a section that is in order of key.
type stretch struct {
	key   uint64 // of the first record
	bytes []byte
}

// add appends a record, which is a number and some fields, and passes the stretch on when it is full.
func (s *stretch) add(out *mr.Out[stretch], key, number uint64, fields ...string) {
	if len(s.bytes) == 0 {
		s.key = key
	}
	s.bytes = binary.AppendUvarint(s.bytes, number)
	for _, field := range fields {
		s.bytes = appendField(s.bytes, field)
	}
	if len(s.bytes) >= stretchBytes {
		s.flush(out)
	}
}

func (s *stretch) flush(out *mr.Out[stretch]) {
	if len(s.bytes) > 0 {
		out.Emit(*s)
	}
	s.bytes = s.bytes[:0]
}

func appendField(record []byte, field string) []byte {
	return append(binary.AppendUvarint(record, uint64(len(field))), field...)
}

// cutRecord takes the first record of a stretch. It reports whether the bytes made sense.
func cutRecord(rest *[]byte, number *uint64, fields ...*[]byte) bool {
	var size int
	if *number, size = binary.Uvarint(*rest); size <= 0 {
		return false
	}
	*rest = (*rest)[size:]
	for _, field := range fields {
		length, size := binary.Uvarint(*rest)
		if size <= 0 || length > uint64(len(*rest)-size) {
			return false
		}
		*field, *rest = (*rest)[size:][:length], (*rest)[size:][length:]
	}
	return true
}

// A guide is the section that holds the key and the end of each stretch of another.
const (
	guideSuffix = ".guide"
	guideEntry  = 16
)

func writeStretches(ctx context.Context, w *model.Writer, name string, stretches mr.Dataset[stretch]) error {
	var guide []byte
	var end uint64
	section := w.Section(name)
	err := stretches.Each(ctx, func(block []stretch) error {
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

// A guided section is one of stretches, open for reading.
type guided struct {
	file    *model.File
	section *io.SectionReader
	guide   []byte
}

func openGuided(file *model.File, name string) (*guided, error) {
	section, err := file.Section(name)
	if err != nil {
		return nil, err
	}
	guide, err := file.Section(name + guideSuffix)
	if err != nil {
		return nil, err
	}
	g := &guided{file, section, make([]byte, guide.Size())}
	_, err = io.ReadFull(guide, g.guide)
	return g, err
}

func (g *guided) key(i int) uint64 { return binary.LittleEndian.Uint64(g.guide[i*guideEntry:]) }

func (g *guided) end(i int) uint64 {
	if i < 0 {
		return 0
	}
	return binary.LittleEndian.Uint64(g.guide[i*guideEntry+8:])
}

// upTo returns the number of stretches whose first key is at most key.
func (g *guided) upTo(key uint64) int {
	return sort.Search(len(g.guide)/guideEntry, func(i int) bool { return g.key(i) > key })
}

// read returns a stretch, in the buffer if it fits.
func (g *guided) read(i int, buffer []byte) ([]byte, error) {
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
