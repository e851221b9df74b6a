package model

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/quarry/quarry/internal/atomicfile"
)

// Version is the format that this package writes. It reads that one and every earlier one.
const Version = 1

const (
	magic        = "\x89QUARRY\n"
	headerSize   = len(magic) + 8
	footerSize   = 24
	pageSize     = 64 << 10
	valueSection = "value"
)

type directory struct {
	Kind     string    `json:"kind"`
	Sections []section `json:"sections"`
}

type section struct {
	Name   string `json:"name"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
}

// Save writes one value, as JSON, to a file that appears whole or not at all.
func Save[T any](path, kind string, value T) error {
	return Create(path, kind, func(w *Writer) error { return WriteValue(w, value) })
}

// Create writes a file that appears whole, and on the disk, or not at all.
func Create(path, kind string, fill func(*Writer) error) error {
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := Write(file, kind, fill); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Commit()
}

// Load reads the value of a file of the given kind.
func Load[T any](path, kind string) (value T, err error) {
	file, err := Open(path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	if err := file.Expect(kind); err != nil {
		return value, err
	}
	return ReadValue[T](file)
}

// WriteValue adds the file's value: the section that holds JSON.
func WriteValue[T any](w *Writer, value T) error {
	return json.NewEncoder(w.Section(valueSection)).Encode(value)
}

// A Validator is a value that can tell whether its parts agree, as those of a file from elsewhere may not.
type Validator interface{ Validate() error }

// ReadValue returns a file's value. If *T is a [Validator], the value has passed.
func ReadValue[T any](file *File) (value T, err error) {
	contents, err := file.Section(valueSection)
	if err != nil {
		return value, err
	}
	encoded := make([]byte, contents.Size())
	if _, err := io.ReadFull(contents, encoded); err != nil {
		return value, err
	}
	err = json.Unmarshal(encoded, &value)
	if validator, ok := any(&value).(Validator); ok && err == nil {
		err = validator.Validate()
	}
	if err != nil {
		return value, file.Damaged(err.Error())
	}
	return value, nil
}

// Floats is a slice that JSON holds as its bits: compact, quick, and able to hold infinities.
type Floats []float64

// MarshalJSON implements json.Marshaler.
func (f Floats) MarshalJSON() ([]byte, error) {
	encoded, err := binary.Append([]byte{}, binary.LittleEndian, []float64(f))
	if err != nil {
		return nil, err
	}
	return json.Marshal(encoded)
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Floats) UnmarshalJSON(text []byte) error {
	var encoded []byte
	if err := json.Unmarshal(text, &encoded); err != nil {
		return err
	}
	if len(encoded)%8 != 0 {
		return errors.New("a list of numbers is cut short")
	}
	for *f = nil; len(encoded) > 0; encoded = encoded[8:] {
		*f = append(*f, math.Float64frombits(binary.LittleEndian.Uint64(encoded)))
	}
	return nil
}
