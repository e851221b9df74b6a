package linematch

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/quarry/quarry/internal/threshold"
)

// cacheBytes is where an automaton forgets its states and starts again.
var cacheBytes = threshold.Size{Normal: 16 << 20, Tiny: 600}

// What a transition holds when it is not the offset of a state's row.
const (
	unknown = 1<<32 - 1 - iota
	matched
	wide // the byte starts a character beyond ASCII
)

// contexts stand for all that an assertion can ask about the character before a place.
var contexts = [...]rune{-1, 'a', ' '}

const wordContext = 1

func contextOf(r rune) int {
	switch {
	case r == '\n':
		return 0
	case isWordCharacter(r):
		return wordContext
	}
	return 2
}

// An automaton is a lazy DFA: its states are made when they are first reached.
// The first states are the idle ones, one for each context, in which no match is under way.
type automaton struct {
	program *syntax.Prog
	classes *alphabet
	rows    []uint32 // for each state, the transition on each class of bytes, and then its number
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
	a.reset()
	return a
}

func (a *automaton) reset() {
	a.rows = a.rows[:0]
	a.states = nil
	a.offsets = map[string]uint32{}
	a.size = 0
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
		for range a.classes.width - 2 {
			a.rows = append(a.rows, unknown)
		}
		a.rows = append(a.rows, uint32(len(a.states)-1))
		a.size += 4*int(a.classes.width) + len(key) + 96
	}
	return offset
}

func (a *automaton) stateAt(offset uint32) *state { return &a.states[a.rows[offset+a.classes.width-1]] }

// scan reads from start until a match ends, or the text does, or it is idle after until.
func (a *automaton) scan(text []byte, start, until int) (at int, found bool) {
	var current uint32
	if start > 0 {
		before, _ := utf8.DecodeLastRune(text[:start])
		current = uint32(contextOf(before)) * a.classes.width
	}
	for at = start; ; {
		var next uint32
		at, current, next = a.follow(text, at, until, current)
		if at == len(text) {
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
	rows := a.rows
	ofByte := &a.classes.ofByte
	busy := uint32(len(contexts)) * a.classes.width
	for ; uint(at) < uint(len(text)); at++ {
		if at > until && current < busy {
			return at, current, current
		}
		next = rows[current+uint32(ofByte[text[at]])]
		if next >= wide {
			if next != wide {
				break
			}
			r, width := utf8.DecodeRune(text[at:])
			row := a.stateAt(current).wide
			class := a.classes.knownWide(r)
			if width == 1 || uint(class) >= uint(len(row)) || row[class] >= wide {
				break
			}
			next, at = row[class], at+width-1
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
	class := a.classes.ofWide(r)
	if row := a.stateAt(from).wide; class < len(row) && row[class] != unknown {
		return row[class]
	}
	next, kept := a.step(from, r)
	if kept {
		row := &a.stateAt(from).wide
		for len(*row) <= class {
			*row = append(*row, unknown)
			a.size += 8
		}
		(*row)[class] = next
	}
	return next
}

// step works out a transition. Kept is false if the old states were dropped because the cache was full.
func (a *automaton) step(from uint32, r rune) (next uint32, kept bool) {
	if a.advance(a.stateAt(from).key, r) {
		return matched, true
	}
	slices.Sort(a.threads)
	a.key = append(a.key[:0], byte(contextOf(r)))
	for _, pc := range slices.Compact(a.threads) {
		a.key = binary.LittleEndian.AppendUint32(a.key, pc)
	}
	kept = a.size < cacheBytes.Get()
	if !kept {
		a.reset()
	}
	return a.offsetOf(a.key), kept
}

// advance moves a state's threads and a new one over r, into a.threads.
// It reports whether a match ends before r.
func (a *automaton) advance(key string, r rune) bool {
	holds := assertionsBetween(int(key[0]), contextOf(r))
	if r == '\n' {
		r = -1 // Each line is a text of its own.
	}
	a.stack = append(a.stack[:0], uint32(a.program.Start))
	a.threads = a.threads[:0]
	for rest := key[1:]; rest != ""; rest = rest[4:] {
		a.stack = append(a.stack, binary.LittleEndian.Uint32([]byte(rest[:4])))
	}
	a.steps++
	if a.steps == 0 {
		clear(a.visited)
		a.steps++
	}
	for len(a.stack) > 0 {
		pc := a.stack[len(a.stack)-1]
		a.stack = a.stack[:len(a.stack)-1]
		if a.visited[pc] == a.steps {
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
