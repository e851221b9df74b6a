package model

import (
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/zeebo/xxh3"
)

// A Writer takes a file's sections, one after another.
type Writer struct {
	out       io.Writer
	directory directory
	size      int64
	page      []byte
	sums      []byte
	err       error
}

// Write streams a file, whose sections fill adds.
func Write(out io.Writer, kind string, fill func(*Writer) error) error {
	w := &Writer{out: out, directory: directory{Kind: kind}, page: make([]byte, 0, pageSize)}
	w.append(binary.LittleEndian.AppendUint64([]byte(magic), Version))
	if err := fill(w); err != nil {
		return err
	}
	w.endPage()
	if w.err != nil {
		return w.err
	}
	listing, err := json.Marshal(w.directory)
	if err != nil {
		return err
	}
	tail := append(w.sums, listing...) //nolint:gocritic // The sums are not used again.
	tail = binary.LittleEndian.AppendUint64(tail, uint64(w.size))
	tail = binary.LittleEndian.AppendUint64(tail, uint64(len(listing)))
	_, err = out.Write(binary.LittleEndian.AppendUint64(tail, xxh3.Hash(tail)))
	return err
}

// Section starts a section, which ends where the next one starts. Writes to it are buffered.
func (w *Writer) Section(name string) io.Writer {
	w.directory.Sections = append(w.directory.Sections, section{Name: name, Offset: w.size})
	return sectionWriter{w}
}

type sectionWriter struct{ *Writer }

func (w sectionWriter) Write(p []byte) (int, error) {
	w.append(p)
	if w.err != nil {
		return 0, w.err
	}
	w.directory.Sections[len(w.directory.Sections)-1].Size += int64(len(p))
	return len(p), nil
}

func (w *Writer) append(p []byte) {
	w.size += int64(len(p))
	for len(p) > 0 {
		n := min(len(p), pageSize-len(w.page))
		w.page = append(w.page, p[:n]...)
		p = p[n:]
		if len(w.page) == pageSize {
			w.endPage()
		}
	}
}

func (w *Writer) endPage() {
	if len(w.page) > 0 && w.err == nil {
		w.sums = binary.LittleEndian.AppendUint64(w.sums, xxh3.Hash(w.page))
		_, w.err = w.out.Write(w.page)
	}
	w.page = w.page[:0]
}
