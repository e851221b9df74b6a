package dictionary

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/quarry/quarry/table"
)

func TestLiteralsAreThePlainSpellings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text := make([]byte, 3*4096)
	for i := range text {
		text[i] = '0' + byte(random.IntN(10))
		if random.IntN(8) == 0 {
			text[i] = byte(random.IntN(256))
		}
	}
	all := string(text)
	code := []uint32{0}
	for start := range len(all) - 10 {
		for n := range 10 {
			cell := all[start:][:n]
			want, err := strconv.ParseUint(cell, 10, 26)
			isLiteral := err == nil && strconv.FormatUint(want, 10) == cell
			if parseLiterals(code, []string{cell}) != isLiteral || isLiteral && code[0] != uint32(want) {
				t.Fatalf("%q is read as %d; a literal: %v", cell, code[0], isLiteral)
			}
		}
	}
}

func TestLiteralsWithAtMostOneGap(t *testing.T) {
	for _, n := range []int{1, 31, 32, 33, 64, 65, 97} {
		for _, gap := range []int{0, n / 2, n - 1, n + 1} {
			var s table.Slices
			for literal := range n + 1 {
				if literal != gap {
					s.Text, s.Numbers = append(s.Text, []string{fmt.Sprint(literal)}), append(s.Numbers, []float64{float64(len(s.Text))})
				}
			}
			check(t, s, []int{0})
		}
	}
}

func TestStatsMergeBitsetsOfAnyLength(t *testing.T) {
	for _, parts := range [][2][]uint64{{{1}, {2, 4}}, {{2, 4}, {1}}} {
		sum := domainStats{literals: parts[0]}
		sum.merge(domainStats{literals: parts[1]})
		if !slices.Equal(sum.literals, []uint64{3, 4}) {
			t.Errorf("got %v, want the union", sum.literals)
		}
	}
}
