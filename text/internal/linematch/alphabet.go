package linematch

import (
	"encoding/binary"
	"regexp/syntax"
	"unicode/utf8"
)

// An alphabet groups the characters that a program cannot tell apart.
type alphabet struct {
	ofByte [256]uint8 // 0 for every byte beyond ASCII
	width  uint32     // of a state's row
	tests  []*syntax.Inst
	pages  []*[pageRunes]uint32 // 1 + the class of each character beyond ASCII that has been met
	wide   map[string]uint32
}

const pageRunes = 256

func newAlphabet(program *syntax.Prog) *alphabet {
	type test struct {
		first rune
		many  *rune // Copies of a repeated class share their ranges.
		flags uint32
	}
	a := &alphabet{wide: map[string]uint32{}}
	seen := map[test]bool{}
	for i := range program.Inst {
		if inst := &program.Inst[i]; len(inst.Rune) > 0 {
			t := test{first: inst.Rune[0], flags: inst.Arg}
			if len(inst.Rune) > 1 {
				t.many = &inst.Rune[0]
			}
			if !seen[t] {
				seen[t] = true
				a.tests = append(a.tests, inst)
			}
		}
	}
	narrow := map[string]uint32{}
	for r := range rune(utf8.RuneSelf) {
		a.ofByte[r] = uint8(a.classify(narrow, r))
	}
	a.width = uint32(len(narrow)) + 2
	return a
}

// classify returns the class of r among classes, from 1.
func (a *alphabet) classify(classes map[string]uint32, r rune) uint32 {
	answers := []byte{byte(contextOf(r))}
	for i, inst := range a.tests {
		if inst.MatchRune(r) {
			answers = binary.AppendUvarint(answers, uint64(i))
		}
	}
	if classes[string(answers)] == 0 {
		classes[string(answers)] = uint32(len(classes)) + 1
	}
	return classes[string(answers)]
}

// knownWide returns the class of a character beyond ASCII, or -1 if it has not been met.
func (a *alphabet) knownWide(r rune) int {
	if page := int(r / pageRunes); page < len(a.pages) && a.pages[page] != nil {
		return int(a.pages[page][uint8(r)]) - 1
	}
	return -1
}

func (a *alphabet) ofWide(r rune) int {
	page := int(r / pageRunes)
	if page >= len(a.pages) {
		a.pages = append(a.pages, make([]*[pageRunes]uint32, page+1-len(a.pages))...)
	}
	if a.pages[page] == nil {
		a.pages[page] = new([pageRunes]uint32)
	}
	class := &a.pages[page][r%pageRunes]
	if *class == 0 {
		*class = a.classify(a.wide, r)
	}
	return int(*class - 1)
}
