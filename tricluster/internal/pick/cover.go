package pick

import (
	"math/bits"
	"slices"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/tricluster/internal/density"
)

// A cover is the picks so far, for one task to count what they leave of other boxes.
type cover struct {
	reader *density.Reader
	picks  [][]density.Bitmap // each pick's set on each axis
	window window

	// For the box being counted: its largest set, the picks that meet it, and for each member of
	// its other sets a bit for each of those picks that has it.
	marks   density.Bitmap
	meeting [][]density.Bitmap
	masks   [][]uint64
	holders []density.Bitmap
}

func coverBytes(sizes []int, picks int) (bytes float64) {
	for _, size := range sizes {
		bytes += float64(picks) * float64(size) / 8
	}
	return bytes
}

func newCover(reader *density.Reader, picks []Pick) *cover {
	c := &cover{reader: reader, marks: density.NewBitmap(slices.Max(reader.Sizes)), masks: make([][]uint64, reader.Arity())}
	for _, p := range picks {
		sets := p.Refined
		if sets == nil {
			sets = reader.Members(nil, p.Box)
		}
		bitmaps := make([]density.Bitmap, len(sets))
		for axis, set := range sets {
			bitmaps[axis] = density.NewBitmap(reader.Sizes[axis])
			bitmaps[axis].Flip(set)
		}
		c.picks = append(c.picks, bitmaps)
	}
	return c
}

// overlaps reports whether a pick shares a cell with a box. The largest set is tried last.
func overlaps(pick []density.Bitmap, sets [][]uint32) bool {
	largest := density.LargestSet(sets)
	for axis, set := range sets {
		if axis != largest && !pick[axis].HasAny(set) {
			return false
		}
	}
	return pick[largest].HasAny(sets[largest])
}

// meets reports whether a box shares a cell with a pick, from the given one on.
func (c *cover) meets(sets [][]uint32, first int) bool {
	return slices.ContainsFunc(c.picks[first:], func(pick []density.Bitmap) bool { return overlaps(pick, sets) })
}

// uncovered counts the tuples of a box that are in no pick. Along its largest set Z, that is
//
//	Σ |line ∩ Z \ ⋃ Z(pick)|, over its lines, and for each the picks that the line passes through.
func (c *cover) uncovered(sets [][]uint32) (n uint32) {
	along := density.LargestSet(sets)
	words := c.findMeeting(sets, along)
	c.marks.Flip(sets[along])
	defer c.marks.Flip(sets[along])
	c.reader.Lines(along, sets, func(places []int, line *density.Line) {
		c.holders = c.holders[:0]
		for word := range words {
			mask := ^uint64(0)
			for axis, place := range places {
				if axis != along {
					mask &= c.masks[axis][place*words+word]
				}
			}
			for ; mask != 0; mask &= mask - 1 {
				c.holders = append(c.holders, c.meeting[64*word+bits.TrailingZeros64(mask)][along])
			}
		}
		n += c.countLine(line, sets[along])
	})
	return n
}

// findMeeting sets c.meeting and c.masks, and returns how many words a mask has.
func (c *cover) findMeeting(sets [][]uint32, along int) (words int) {
	c.meeting = c.meeting[:0]
	for _, pick := range c.picks {
		if overlaps(pick, sets) {
			c.meeting = append(c.meeting, pick)
		}
	}
	words = (len(c.meeting) + 63) / 64
	for axis, set := range sets {
		if axis == along {
			continue
		}
		masks := codec.Extended(c.masks[axis][:0], words*len(set))
		for i, pick := range c.meeting {
			for place, id := range set {
				masks[place*words+i/64] |= pick[axis].Bit(id) << (i % 64)
			}
		}
		c.masks[axis] = masks
	}
	return words
}

// countLine counts the ids of a line that are in the marked set and in no holder, by the shortest
// of three loops: over the words of the bitmaps, over the set, or over the line.
func (c *cover) countLine(line *density.Line, set []uint32) (n uint32) {
	ids, other := line.IDs, c.marks
	if line.Bits != nil && len(line.Bits) < min(len(ids), len(set)) {
		for i, word := range line.Bits {
			word &= c.marks[i]
			for _, holder := range c.holders {
				word &^= holder[i]
			}
			n += uint32(bits.OnesCount64(word))
		}
		return n
	}
	if line.Bits != nil && len(set) < len(ids) {
		ids, other = set, line.Bits
	}
	for _, id := range ids {
		bit := other.Bit(id)
		for _, holder := range c.holders {
			bit &^= holder.Bit(id)
		}
		n += uint32(bit)
	}
	return n
}
