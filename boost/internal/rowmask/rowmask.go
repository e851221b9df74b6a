// Package rowmask holds sets of rows as bits, and divides them by a column of bytes, 64 rows to a word.
package rowmask

import (
	"encoding/hex"
	"errors"
	"math/bits"
)

// A Set is a set of bytes.
type Set [32]byte

// Add puts b in the set.
func (s *Set) Add(b uint8) { s[b>>3] |= 1 << (b & 7) }

// Bit returns 1 if b is in the set, and otherwise 0.
func (s *Set) Bit(b uint8) uint8 { return s[b>>3] >> (b & 7) & 1 }

// MarshalText implements encoding.TextMarshaler.
func (s *Set) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Set) UnmarshalText(text []byte) error {
	if len(text) != 2*len(s) {
		return errors.New("a set of bins must have 64 digits")
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// Divide puts the parent's rows whose byte is in the set into in, and its others into out.
func Divide(in, out, parent []uint64, column []uint8, set *Set) {
	divide(in[:len(parent)], out[:len(parent)], parent, column[:64*len(parent)], set)
}

func dividePortable(in, out, parent []uint64, column []uint8, set *Set) {
	for w, rows := range parent {
		var found uint64
		for rest := rows; rest != 0; rest &= rest - 1 {
			i := bits.TrailingZeros64(rest)
			found |= uint64(set.Bit(column[64*w+i])) << i
		}
		in[w], out[w] = found, rows&^found
	}
}

// Slack is how many places past its last row [List] may write.
const Slack = 4

// List returns a mask's rows, rising, in a buffer that has [Slack] more places than the mask has bits.
func List(buffer []uint16, mask []uint64) []uint16 {
	return buffer[:list(buffer[:64*len(mask)+Slack], mask)]
}

func listPortable(rows []uint16, mask []uint64) (n int) {
	for w, word := range mask {
		for ; word != 0; word &= word - 1 {
			rows[n] = uint16(64*w + bits.TrailingZeros64(word))
			n++
		}
	}
	return n
}

// A Split moves the rows that are at Node to the node Right, or to the one before it if their byte of the Column is in the Set.
type Split struct {
	Set         Set
	Column      uint32
	Node, Right uint8
}

// Overrun is how many bytes past their lengths [Walk] needs in the capacity of its nodes and columns.
const Overrun = 32

// Walk sets each row's node to where the splits, in turn, lead from node 0. The columns lie end to end.
// That pays only with vector instructions, so without them it does nothing and returns false.
func Walk(nodes []uint8, splits []Split, columns []uint8) bool {
	for i := range splits {
		_ = columns[:(int(splits[i].Column)+1)*len(nodes)+Overrun]
	}
	return walk(nodes[:len(nodes):len(nodes)+Overrun], splits, columns)
}
