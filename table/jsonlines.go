package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/table/internal/jsonline"
)

func init() {
	registerFormat(&inputFormat{names: []string{"jsonl", "ndjson", "json"}, recognise: startsWithJSONObject, open: openJSONLines})
}

// An object under a name this long is one cell, so that names cannot multiply a line's size.
const jsonNameLimit = 1 << 10

func startsWithJSONObject(start []byte) bool {
	line, _, whole := bytes.Cut(bytes.TrimSpace(start), []byte{'\n'})
	var s jsonline.Scanner
	if s.Reset(line); s.Peek() != '{' || !s.Enter() || s.Key() == nil {
		return false
	}
	s.Reset(line)
	s.Value()
	return !whole || s.Finish() == nil
}

// A jsonField says where the value under one key goes.
type jsonField struct {
	Key, Opening string
	// An object has Fields, in their usual order, and their Places by key.
	Fields []jsonField
	Places map[string]int
	// Folded holds the places by key in lower case, for files that spell a key another way.
	Folded map[string]int
	// Anything else goes in Column, or if it is a vector in that and the following ones.
	Column, Members int

	seen jsonShapes
}

// jsonShapes is what the first rows hold under a key.
type jsonShapes struct {
	scalars          bool
	lists            listLengths
	numbers, strings bool // in lists
	nested           bool
	file             int // the last that had the key
}

var errJSONArray = errors.New("it starts with an array, not with one object on each line (jq -c '.[]' converts an array of objects)")

func openJSONLines(ctx context.Context, in *Input) (formatReader, error) {
	var root jsonField
	var lines [][]byte
	var s jsonline.Scanner
	var firstFault error
	keys := 0
	err := sampleLines(ctx, in, scan.Syntax{}, in.afterSkippedLines, func(file int, line []byte) {
		if err := checkJSONObject(&s, line); err != nil {
			if s.Reset(line); firstFault == nil && len(lines) == 0 && s.Peek() == '[' {
				err = errJSONArray
			}
			firstFault = cmp.Or(firstFault, err)
			return // Reading reports it, with its line.
		}
		lines = append(lines, line)
		s.Reset(line)
		root.survey(&s, file, 0, &keys)
	})
	switch {
	case err != nil:
		return nil, err
	case len(lines) == 0, errors.Is(firstFault, errJSONArray):
		return nil, fmt.Errorf("%s is not JSON Lines: %w", in.name(), firstFault)
	case len(root.Fields) == 0:
		return nil, fmt.Errorf("%s: the first rows have no keys", in.name())
	}
	sample := jsonSample{}
	for i := range root.Fields {
		if err := root.Fields[i].place(in, &sample, root.Fields[i].Key); err != nil {
			return nil, fmt.Errorf("%s: %w", in.name(), err)
		}
	}
	walker := jsonWalker{cells: &sample}
	for _, line := range lines {
		walker.walk(line, &root)
	}
	in.columns, in.layout = sample.decide(in.options.Decimal), "JSON Lines"
	for _, column := range sample.stringLists {
		in.columns[column].kind = TextList
	}
	return func(ctx context.Context, r reading, data *Data) (err error) {
		data.Blocks, err = jsonParser.blocks(ctx, in, r, scan.Syntax{}, root)
		return err
	}, nil
}

func checkJSONObject(s *jsonline.Scanner, line []byte) error {
	s.Reset(line)
	switch value := s.Value(); {
	case !utf8.Valid(line):
		return errNotUTF8
	case s.Finish() == nil && value[0] != '{':
		return errNotJSONObject
	}
	return s.Finish()
}

// survey records the shape of a well-formed value, whose column's name is so long.
func (f *jsonField) survey(s *jsonline.Scanner, file, nameBytes int, keys *int) {
	switch first := s.Peek(); {
	case first == '{' && nameBytes < jsonNameLimit:
		for more := s.Enter(); more; more = s.Next('}') {
			key := s.Key()
			place, known := f.Places[string(key)]
			if !known {
				if place, known = f.Folded[strings.ToLower(string(key))]; known && f.Fields[place].seen.file != file {
					f.Places[string(key)] = place
				} else {
					known = false
				}
			}
			if !known && *keys > scan.MaxColumns {
				s.Value() // Placing the columns will fail.
				continue
			}
			if !known {
				place = f.addField(string(key))
				*keys++
			}
			f.Fields[place].seen.file = file
			f.Fields[place].survey(s, file, nameBytes+len(key)+1, keys)
		}
	case first == '[':
		length := 0
		for more := s.Enter(); more; more = s.Next(']') {
			member := s.Value()
			f.seen.numbers, f.seen.strings = f.seen.numbers || isJSONNumber(member), f.seen.strings || member[0] == '"'
			f.seen.nested = f.seen.nested || !isJSONNumber(member) && member[0] != '"' && member[0] != 'n'
			length++
		}
		f.seen.lists.add(length)
	default:
		f.seen.scalars = s.Value()[0] != 'n' || f.seen.scalars
	}
}

func (f *jsonField) addField(key string) int {
	if f.Places == nil {
		f.Places, f.Folded = map[string]int{}, map[string]int{}
	}
	f.Folded[strings.ToLower(key)] = len(f.Fields)
	f.Places[key], f.Fields = len(f.Fields), append(f.Fields, jsonField{Key: key, Opening: jsonline.Opening(key)})
	return len(f.Fields) - 1
}

// place gives columns to a field. One whose values differ in shape is a single column of text.
func (f *jsonField) place(in *Input, sample *jsonSample, name string) (err error) {
	if len(f.Fields) > 0 && !f.seen.scalars && f.seen.lists.lists == 0 {
		for i := 0; i < len(f.Fields) && err == nil; i++ {
			err = f.Fields[i].place(in, sample, name+"."+f.Fields[i].Key)
		}
		return err
	}
	onlyLists := len(f.Fields) == 0 && !f.seen.scalars && !f.seen.nested
	if f.Fields, f.Places, f.Folded = nil, nil, nil; onlyLists && f.seen.numbers && !f.seen.strings {
		f.Members = f.seen.lists.vectorLength(in, name)
	}
	if f.Column, err = sample.addColumns(name, f.Members); onlyLists && f.seen.strings && !f.seen.numbers {
		sample.stringLists = append(sample.stringLists, f.Column)
	}
	return err
}

// A jsonSample takes the cells of the first rows.
type jsonSample struct {
	typedSample
	stringLists []int
	text        []byte
}

func (s *jsonSample) take(column int, value []byte) {
	s.text = appendJSONCell(s.text[:0], value)
	s.add(column, s.text, isJSONNumber(value))
}

func (*jsonSample) reject(int, error) {}
