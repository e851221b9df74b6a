package online

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/tricluster/internal/relation"
)

// Kind is the kind of the [model] file that holds a [State].
const Kind = "tricluster-state"

// header is a saved state's value. Its sections names1, names2 and so on hold each column's values
// in order of id, each after its length. The section tuples holds their ids. All numbers are
// 32 bits, low byte first. Prime sets are not saved: one pass over the tuples rebuilds them.
type header struct {
	Columns []string `json:"columns"`
}

const tuplesSection = "tuples"

func namesSection(axis int) string { return fmt.Sprint("names", axis+1) }

// Save writes the state.
func (s *State) Save(w *model.Writer) error {
	if err := model.WriteValue(w, header{s.Columns}); err != nil {
		return err
	}
	var encoded []byte
	for axis := range s.Axes {
		names := &s.Axes[axis].Names
		section := w.Section(namesSection(axis))
		for id := range uint32(names.Len()) {
			name := names.Key(id)
			encoded = append(binary.LittleEndian.AppendUint32(encoded[:0], uint32(len(name))), name...)
			if _, err := section.Write(encoded); err != nil {
				return err
			}
		}
	}
	section := w.Section(tuplesSection)
	for ids := range slices.Chunk(s.Tuples.Values, relation.BatchValues.Get()) {
		if err := binary.Write(section, binary.LittleEndian, ids); err != nil {
			return err
		}
	}
	return nil
}

// Load reads what [State.Save] wrote.
func Load(file *model.File) (*State, error) {
	if err := file.Expect(Kind); err != nil {
		return nil, err
	}
	h, err := model.ReadValue[header](file)
	if err != nil {
		return nil, err
	}
	if len(h.Columns) < 2 {
		return nil, file.Damaged("it has fewer than two columns")
	}
	// The last column must have its section, so that a false header cannot claim much memory.
	if _, err := file.Section(namesSection(len(h.Columns) - 1)); err != nil {
		return nil, err
	}
	s := NewState(h.Columns)
	for axis := range s.Axes {
		if err := s.Axes[axis].loadNames(file, namesSection(axis)); err != nil {
			return nil, err
		}
	}
	if err := s.loadTuples(file); err != nil {
		return nil, err
	}
	return s, nil
}

func (a *Axis) loadNames(file *model.File, sectionName string) error {
	section, err := file.Section(sectionName)
	if err != nil {
		return err
	}
	encoded, err := io.ReadAll(section)
	if err != nil {
		return err
	}
	var names []string
	text := string(encoded)
	for at := 0; at < len(text); {
		if len(text)-at < 4 || int(binary.LittleEndian.Uint32(encoded[at:])) > len(text)-at-4 {
			return file.Damaged("a value is cut short")
		}
		end := at + 4 + int(binary.LittleEndian.Uint32(encoded[at:]))
		names = append(names, text[at+4:end])
		at = end
	}
	a.Names.Add(make([]uint32, len(names)), names)
	if a.Names.Len() != len(names) {
		return file.Damaged("a value is listed twice")
	}
	return nil
}

func (s *State) loadTuples(file *model.File) error {
	section, err := file.Section(tuplesSection)
	if err != nil {
		return err
	}
	arity := len(s.Axes)
	if section.Size()%int64(4*arity) != 0 {
		return file.Damaged("a tuple is cut short")
	}
	// Ids were given in order of arrival, so each is an earlier one or the next.
	next := make([]int, arity)
	var ids []uint32
	var extending sync.WaitGroup
	defer extending.Wait()
	for left := int(section.Size()) / 4; left > 0; left -= len(ids) {
		ids = codec.Resized(ids, min(left, max(batchIDs.Get()/arity, 1)*arity))
		if err := binary.Read(section, binary.LittleEndian, ids); err != nil {
			return err
		}
		for tuple := range slices.Chunk(ids, arity) {
			for axis, id := range tuple {
				if int(id) > next[axis] {
					return file.Damaged("a tuple has an unknown value")
				}
				next[axis] = max(next[axis], int(id)+1)
			}
		}
		s.addBatch(ids, &extending)
	}
	for axis, used := range next {
		if used != s.Axes[axis].Names.Len() {
			return file.Damaged("its tuples do not match its values")
		}
	}
	return nil
}
