package linematch

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// cacheBytes is where an automaton forgets its states and starts again.
const cacheBytes = 8 << 20

// What a transition holds when it is not the offset of a state's row.
const (
	unknown = 1<<32 - 1 - iota
	matched
	wide // the byte starts a character beyond ASCII
)

// contexts stand for all that an assertion can ask about the character before a place.
var contexts = [...]rune{-1, 'a', ' '}

func contextOf(r rune) int {
	switch {
	case r == '\n':
		return 0
	case syntax.IsWordChar(r):
		return 1
	}
	return 2
}

// An automaton is a deterministic one, whose states are made when they are first reached.
// The first states are the idle ones, one for each context, in which no match is under way.
type automaton struct {
	program *syntax.Prog
	classes *alphabet
	rows    []uint32 // for each state, the transition on each class of bytes
	states  []state
	offsets map[string]uint32
	size    int

	visited        []uint32 // the step in which each instruction was last reached
	steps          uint32
	stack, threads []uint32
	key            []byte
}

type state struct {
	// key is the context, then the instructions at which matches under way go on.
	key  string
	wide []uint32 // transitions on the classes of characters beyond ASCII
}

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{program: program, classes: newAlphabet(program), visited: make([]uint32, len(program.Inst))}
	a.forget()
	return a
}

func (a *automaton) forget() {
	a.rows, a.states, a.offsets, a.size = a.rows[:0], nil, map[string]uint32{}, 0
	for context := range contexts {
		a.offsetOf([]byte{byte(context)})
	}
}

func (a *automaton) offsetOf(key []byte) uint32 {
	offset, known := a.offsets[string(key)]
	if !known {
		offset = uint32(len(a.rows))
		a.states = append(a.states, state{key: string(key)})
		a.offsets[a.states[len(a.states)-1].key] = offset
		a.rows = append(a.rows, wide)
		for range a.classes.width - 1 {
			a.rows = append(a.rows, unknown)
		}
		a.size += 4*int(a.classes.width) + len(key) + 96
	}
	return offset
}

// scan reads from start until a match ends, or the text does, or it is idle after until.
func (a *automaton) scan(text []byte, start, until int) (at int, found bool) {
	var current uint32
	if start > 0 {
		current = uint32(contextOf(rune(text[start-1]))) * a.classes.width
	}
	for at = start; ; {
		var next uint32
		if at, current, next = a.follow(text, at, until, current); at == len(text) {
			if text[at-1] == '\n' {
				return at, false
			}
			return at, a.transition(current, '\n') == matched
		}
		r, width := rune(text[at]), 1
		switch next {
		case current:
			return at, false
		case wide:
			r, width = decode(text[at:])
			next = a.wideTransition(current, r)
		case unknown:
			next = a.transition(current, r)
		}
		if next == matched {
			return at, true
		}
		current, at = next, at+width
	}
}

// follow is the inner loop. It stops before a transition that is not a plain state and
// returns that as next, or it stops idle and returns the current state as next.
func (a *automaton) follow(text []byte, at, until int, current uint32) (_ int, _, next uint32) {
	rows, ofByte, busy := a.rows, &a.classes.ofByte, uint32(len(contexts))*a.classes.width
	for ; uint(at) < uint(len(text)); at++ {
		if at > until && current < busy {
			return at, current, current
		}
		if next = rows[current+uint32(ofByte[text[at]])]; next >= wide {
			break
		}
		current = next
	}
	return at, current, next
}

// transition returns the state after an ASCII character.
func (a *automaton) transition(from uint32, r rune) uint32 {
	cell := from + uint32(a.classes.ofByte[r])
	if next := a.rows[cell]; next != unknown {
		return next
	}
	next, kept := a.step(from, r)
	if kept {
		a.rows[cell] = next
	}
	return next
}

func (a *automaton) wideTransition(from uint32, r rune) uint32 {
	number, class := from/a.classes.width, a.classes.ofWide(r)
	if row := a.states[number].wide; class < len(row) && row[class] != unknown {
		return row[class]
	}
	next, kept := a.step(from, r)
	if kept {
		row := &a.states[number].wide
		for ; len(*row) <= class; a.size += 8 {
			*row = append(*row, unknown)
		}
		(*row)[class] = next
	}
	return next
}

// step works out a transition. Kept is false if the old states were forgotten to make room.
func (a *automaton) step(from uint32, r rune) (next uint32, kept bool) {
	if a.advance(a.states[from/a.classes.width].key, r) {
		return matched, true
	}
	slices.Sort(a.threads)
	a.key = append(a.key[:0], byte(contextOf(r)))
	for _, pc := range slices.Compact(a.threads) {
		a.key = binary.LittleEndian.AppendUint32(a.key, pc)
	}
	if kept = a.size < cacheBytes; !kept {
		a.forget()
	}
	return a.offsetOf(a.key), kept
}

// advance moves a state's threads and a new one over r, into a.threads.
// It reports whether a match ends before r.
func (a *automaton) advance(key string, r rune) bool {
	if r == '\n' {
		r = -1 // Each line is a text of its own.
	}
	holds := syntax.EmptyOpContext(contexts[key[0]], r)
	a.stack, a.threads = append(a.stack[:0], uint32(a.program.Start)), a.threads[:0]
	for rest := key[1:]; rest != ""; rest = rest[4:] {
		a.stack = append(a.stack, binary.LittleEndian.Uint32([]byte(rest[:4])))
	}
	if a.steps++; a.steps == 0 {
		clear(a.visited)
		a.steps++
	}
	for len(a.stack) > 0 {
		pc := a.stack[len(a.stack)-1]
		if a.stack = a.stack[:len(a.stack)-1]; a.visited[pc] == a.steps {
			continue
		}
		a.visited[pc] = a.steps
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			a.stack = append(a.stack, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			a.stack = append(a.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				a.stack = append(a.stack, inst.Out)
			}
		default:
			if r >= 0 && inst.MatchRune(r) {
				a.threads = append(a.threads, inst.Out)
			}
		}
	}
	return false
}

// An alphabet groups the characters that a program cannot tell apart.
type alphabet struct {
	ofByte [256]uint8 // 0 for every byte beyond ASCII
	width  uint32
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
	a, seen := &alphabet{wide: map[string]uint32{}}, map[test]bool{}
	for i := range program.Inst {
		if inst := &program.Inst[i]; len(inst.Rune) > 0 {
			t := test{first: inst.Rune[0], flags: inst.Arg}
			if len(inst.Rune) > 1 {
				t.many = &inst.Rune[0]
			}
			if !seen[t] {
				seen[t], a.tests = true, append(a.tests, inst)
			}
		}
	}
	narrow := map[string]uint32{}
	for r := range rune(utf8.RuneSelf) {
		a.ofByte[r] = uint8(a.classify(narrow, r))
	}
	a.width = uint32(len(narrow)) + 1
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
