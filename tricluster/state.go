package tricluster

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/model"
)

// StateKind is the kind of the [model] file that holds an [Online].
const StateKind = "tricluster-state"

// stateHeader is a state's value. Its section names1, names2 and so on hold each column's values
// in order of id, each after its length. The section tuples holds their ids. All numbers are
// 32 bits, low byte first. Prime sets are not saved: one pass over the tuples rebuilds them.
type stateHeader struct {
	Columns []string `json:"columns"`
}

const tuplesSection = "tuples"

func namesSection(axis int) string { return fmt.Sprint("names", axis+1) }

// Save writes the state. Use it with [model.Create] and [StateKind].
func (o *Online) Save(w *model.Writer) error {
	if err := model.WriteValue(w, stateHeader{o.columns}); err != nil {
		return err
	}
	var encoded []byte
	for axis := range o.axes {
		names, section := &o.axes[axis].names, w.Section(namesSection(axis))
		for id := range uint32(names.Len()) {
			name := names.Key(id)
			encoded = append(binary.LittleEndian.AppendUint32(encoded[:0], uint32(len(name))), name...)
			if _, err := section.Write(encoded); err != nil {
				return err
			}
		}
	}
	section := w.Section(tuplesSection)
	for ids := range slices.Chunk(o.tuples.words, parcelWords) {
		if err := binary.Write(section, binary.LittleEndian, ids); err != nil {
			return err
		}
	}
	return nil
}

// LoadOnline reads what [Online.Save] wrote.
func LoadOnline(file *model.File) (*Online, error) {
	if err := file.Expect(StateKind); err != nil {
		return nil, err
	}
	header, err := model.ReadValue[stateHeader](file)
	if err != nil {
		return nil, err
	}
	if len(header.Columns) < 2 {
		return nil, file.Damaged("it has fewer than two columns")
	}
	// The sections are there to be counted, so a false header cannot claim much memory.
	if _, err := file.Section(namesSection(len(header.Columns) - 1)); err != nil {
		return nil, err
	}
	o := NewOnline(header.Columns...)
	for axis := range o.axes {
		if err := o.axes[axis].loadNames(file, namesSection(axis)); err != nil {
			return nil, err
		}
	}
	if err := o.loadTuples(file); err != nil {
		return nil, err
	}
	return o, nil
}

func (a *onlineAxis) loadNames(file *model.File, name string) error {
	section, err := file.Section(name)
	if err != nil {
		return err
	}
	encoded, err := io.ReadAll(section)
	if err != nil {
		return err
	}
	var names []string
	for text, at := string(encoded), 0; at < len(text); {
		if len(text)-at < 4 || int(binary.LittleEndian.Uint32(encoded[at:])) > len(text)-at-4 {
			return file.Damaged("a value is cut short")
		}
		end := at + 4 + int(binary.LittleEndian.Uint32(encoded[at:]))
		names, at = append(names, text[at+4:end]), end
	}
	if a.names.Add(make([]uint32, len(names)), names); a.names.Len() != len(names) {
		return file.Damaged("a value is listed twice")
	}
	return nil
}

func (o *Online) loadTuples(file *model.File) error {
	section, err := file.Section(tuplesSection)
	if err != nil {
		return err
	}
	arity := len(o.axes)
	if section.Size()%int64(4*arity) != 0 {
		return file.Damaged("a tuple is cut short")
	}
	// Ids were given in order of arrival, so each is an earlier one or the next.
	next := make([]int, arity)
	var extending sync.WaitGroup
	defer extending.Wait()
	for left := int(section.Size()) / 4; left > 0; left -= len(o.batch) {
		o.batch = codec.Resized(o.batch, min(left, arity<<15))
		if err := binary.Read(section, binary.LittleEndian, o.batch); err != nil {
			return err
		}
		for tuple := range slices.Chunk(o.batch, arity) {
			for axis, id := range tuple {
				if int(id) > next[axis] {
					return file.Damaged("a tuple has an unknown value")
				}
				next[axis] = max(next[axis], int(id)+1)
			}
		}
		o.addMany(o.batch, &extending)
	}
	for axis, used := range next {
		if used != o.axes[axis].names.Len() {
			return file.Damaged("its tuples do not match its values")
		}
	}
	return nil
}
