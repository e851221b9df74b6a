// Package jsonl reads and writes JSON Lines. Package split turns a JSON array of objects into such lines.
//
// Opening a table walks its first rows twice: once to learn the tree of keys and the shape of
// each one's values, which give the columns, and once to infer the columns' types. Tasks then
// walk each line along that tree, and build no tree of their own.
package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/jsonline"
)

// Format is JSON Lines.
var Format = &format.Format{Names: []string{"jsonl", "ndjson", "json"}, Recognise: startsWithObject, Open: open}

// An object under a name this long is one cell, so that names cannot multiply a line's size.
const maxNameBytes = 1 << 10

func startsWithObject(start []byte) bool {
	line, _, whole := bytes.Cut(bytes.TrimSpace(start), []byte{'\n'})
	var s jsonline.Scanner
	s.Reset(line)
	if s.Peek() != '{' || !s.Enter() || s.Key() == nil {
		return false
	}
	s.Reset(line)
	s.Value()
	return !whole || s.Finish() == nil
}

// A field says where the value under one key goes.
type field struct {
	Key string
	// Opening is the key with its quotes and colon, to be matched without decoding.
	Opening string
	// An object has Fields, in their usual order, and their Indices by key.
	Fields  []field
	Indices map[string]int
	// Folded holds the indices by key in lower case, for files that spell a key another way.
	Folded map[string]int
	// Any other value goes in Column. A vector fills Members columns from there on.
	Column, Members int
	// A list of objects goes whole into Copies more columns, so that each of their keys has one.
	Copies int

	seen shapes
}

// shapes is what the first rows hold under a key.
type shapes struct {
	scalars          bool
	lists            format.ListLengths
	numbers, strings bool // in lists
	nested           bool
	keys             []string // of the objects in lists
	nonObjects       bool     // in lists
	file             int      // the last that had the key
}

var errArray = errors.New("it starts with an array of something other than objects")

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	var lines []sampledLine
	var s jsonline.Scanner
	var firstErr error
	err := format.SampleLines(ctx, in, scan.Syntax{}, in.AfterSkippedLines, func(file int, line []byte) {
		if err := checkObject(&s, line); err != nil {
			s.Reset(line)
			if firstErr == nil && len(lines) == 0 && s.Peek() == '[' {
				err = errArray
			}
			firstErr = cmp.Or(firstErr, err)
			return // Reading reports it, with its line.
		}
		lines = append(lines, sampledLine{file, line})
	})
	switch {
	case err != nil:
		return nil, err
	case len(lines) == 0, errors.Is(firstErr, errArray):
		return nil, fmt.Errorf("%s is not JSON Lines: %w", in.Name(), firstErr)
	}
	notes := len(in.Notes)
	root, err := decideColumns(in, lines)
	if err != nil {
		return nil, err
	}
	late, err := linesWithLateKeys(ctx, in, root, lines)
	if err == nil && len(late) > 0 {
		in.Notes, in.ListColumns = in.Notes[:notes], nil
		root, err = decideColumns(in, append(lines, late...))
	}
	in.Layout = "JSON Lines"
	if in.Source.Files[0].JSONArray {
		in.Layout = "a JSON array"
	}
	return func(ctx context.Context, r format.Reading) (format.Rows, error) {
		return parser.Read(ctx, in, r, scan.Syntax{}, root)
	}, err
}

// decideColumns sets the input's columns from some lines, and returns the tree of their keys.
func decideColumns(in *format.Input, lines []sampledLine) (root field, err error) {
	var s jsonline.Scanner
	keys := 0
	for _, line := range lines {
		s.Reset(line.Text)
		root.recordShape(&s, line.File, 0, &keys)
	}
	if len(lines) == 1 && root.holdsWholeTable() {
		return root, fmt.Errorf(`%s is one object with a table inside it; write an object for each row, as pandas does with orient="records"`, in.Name())
	}
	if len(root.Fields) == 0 {
		return root, fmt.Errorf("%s: the first rows have no keys", in.Name())
	}
	sample := sampler{}
	for i := range root.Fields {
		if err := root.Fields[i].assignColumns(in, &sample, root.Fields[i].Key); err != nil {
			return root, fmt.Errorf("%s: %w", in.Name(), err)
		}
	}
	walker := lineWalker{cells: &sample}
	for _, line := range lines {
		walker.walk(line.Text, &root)
	}
	in.Columns = sample.Decide()
	for _, column := range sample.stringLists {
		in.Columns[column].Kind = format.TextList
	}
	return root, nil
}

// holdsWholeTable reports whether an object has its rows in a list under "data", or has only
// objects that are keyed by row number, or is itself so keyed.
func (f *field) holdsWholeTable() bool {
	numbered := func(f field) bool {
		return len(f.Fields) > 1 && !slices.ContainsFunc(f.Fields, func(member field) bool { return !number.IsDigits(member.Key) })
	}
	if data, has := f.Indices["data"]; has && f.Fields[data].seen.nested {
		return true
	}
	onlyObjects := len(f.Fields) > 0 && !slices.ContainsFunc(f.Fields, func(member field) bool { return len(member.Fields) == 0 })
	return onlyObjects && (numbered(*f) || numbered(f.Fields[0]))
}

func checkObject(s *jsonline.Scanner, line []byte) error {
	s.Reset(line)
	switch value := s.Value(); {
	case !utf8.Valid(line):
		return format.ErrNotUTF8
	case s.Finish() == nil && value[0] != '{':
		return errNotObject
	}
	return s.Finish()
}

// recordShape records the shape of a well-formed value. Its column's name has nameBytes
// bytes, and keys counts the distinct keys so far.
func (f *field) recordShape(s *jsonline.Scanner, file, nameBytes int, keys *int) {
	switch first := s.Peek(); {
	case first == '{' && nameBytes < maxNameBytes:
		index := -1
		for more := s.Enter(); more; more = s.Next('}') {
			var key []byte
			index++
			known := index < len(f.Fields) && s.SkipOpening(f.Fields[index].Opening)
			if known { // It is the key that usually comes next.
				key = view.Bytes(f.Fields[index].Key)
			} else {
				key = s.Key()
				index, known = f.Indices[string(key)]
			}
			if !known {
				// Letter case is ignored between files, but not within one.
				index, known = f.Folded[strings.ToLower(string(key))]
				known = known && f.Fields[index].seen.file != file
				if known {
					f.Indices[string(key)] = index
				}
			}
			if !known && *keys > scan.MaxColumns {
				s.Value() // Assigning the columns will fail.
				continue
			}
			if !known {
				index = f.addField(string(key))
				*keys++
			}
			f.Fields[index].seen.file = file
			f.Fields[index].recordShape(s, file, nameBytes+len(key)+1, keys)
		}
	case first == '[':
		length := 0
		for more := s.Enter(); more; more = s.Next(']') {
			member := s.Value()
			f.seen.numbers = f.seen.numbers || isJSONNumber(member)
			f.seen.strings = f.seen.strings || member[0] == '"'
			f.seen.nested = f.seen.nested || !isJSONNumber(member) && member[0] != '"' && member[0] != 'n'
			f.seen.recordMember(member)
			length++
		}
		f.seen.lists.Add(length)
	default:
		f.seen.scalars = s.Value()[0] != 'n' || f.seen.scalars
	}
}

// maxMemberKeys is more than the fields of a structure. Objects with so many keys stay whole.
const maxMemberKeys = 100

func (s *shapes) recordMember(member []byte) {
	if member[0] != '{' {
		s.nonObjects = s.nonObjects || member[0] != 'n'
		return
	}
	var object jsonline.Scanner
	object.Reset(member)
	for more := object.Enter(); more && len(s.keys) < maxMemberKeys; more = object.Next('}') {
		if key := string(object.Key()); key != "" && !slices.Contains(s.keys, key) {
			s.keys = append(s.keys, key)
		}
		object.Value()
	}
}

// assignMemberColumns gives a column to each key of a list of objects, as Parquet does to a list of structures.
func (f *field) assignMemberColumns(in *format.Input, sample *sampler, name string) error {
	f.Copies = len(f.seen.keys) - 1
	for i, key := range f.seen.keys {
		column, err := sample.AddColumns(name+"."+key, 0)
		if err != nil {
			return err
		}
		if i == 0 {
			f.Column = column
		}
		in.ListColumns = append(in.ListColumns, format.ListColumn{Column: column, List: name, Key: key})
	}
	return nil
}

func (f *field) addField(key string) int {
	if f.Indices == nil {
		f.Indices = map[string]int{}
		f.Folded = map[string]int{}
	}
	f.Folded[strings.ToLower(key)] = len(f.Fields)
	f.Indices[key] = len(f.Fields)
	f.Fields = append(f.Fields, field{Key: key, Opening: jsonline.Opening(key)})
	return len(f.Fields) - 1
}

// assignColumns gives columns to a field. One whose values differ in shape is a single column of text.
func (f *field) assignColumns(in *format.Input, sample *sampler, name string) (err error) {
	if len(f.Fields) > 0 && !f.seen.scalars && f.seen.lists.Count() == 0 {
		for i := 0; i < len(f.Fields) && err == nil; i++ {
			err = f.Fields[i].assignColumns(in, sample, name+"."+f.Fields[i].Key)
		}
		return err
	}
	onlyObjectLists := len(f.Fields) == 0 && !f.seen.scalars && !f.seen.nonObjects
	if in.Options.Tuples && onlyObjectLists && len(f.seen.keys) > 0 && len(f.seen.keys) < maxMemberKeys {
		return f.assignMemberColumns(in, sample, name)
	}
	onlyLists := len(f.Fields) == 0 && !f.seen.scalars && !f.seen.nested
	f.Fields = nil
	f.Indices = nil
	f.Folded = nil
	if onlyLists && f.seen.numbers && !f.seen.strings {
		f.Members = f.seen.lists.VectorLength(in, name)
	}
	f.Column, err = sample.AddColumns(name, f.Members)
	if f.seen.lists.Count() > 0 && f.Members == 0 {
		in.ListColumns = append(in.ListColumns, format.ListColumn{Column: f.Column, List: name})
	}
	if onlyLists && f.seen.strings && !f.seen.numbers {
		sample.stringLists = append(sample.stringLists, f.Column)
	}
	return err
}

// A sampler takes the cells of the first rows.
type sampler struct {
	format.TypedSample
	stringLists []int
	text        []byte
}

func (s *sampler) take(column int, value []byte) {
	s.text = appendCell(s.text[:0], value)
	s.Add(column, s.text, isJSONNumber(value))
}

func (*sampler) reject(int, error) {}
