package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPrefilterFindsTheFirstPlace(t *testing.T) {
	EachLevel(func() {
		random := rand.New(rand.NewPCG(1, 2))
		letter := func() byte { return "ab\n\x80\xff"[random.IntN(5)] }
		for range 2000 {
			s := Prefilter{Offsets: [4]int{0, 1, 2 + random.IntN(4), 6 + random.IntN(9)}}
			patterns := make([][4]byte, 1+random.IntN(8))
			for bit := range patterns {
				for i := range 4 {
					b := letter()
					patterns[bit][i] = b
					s.Nibbles[i][b&15] |= 1 << bit
					s.Nibbles[i][16+b>>4] |= 1 << bit
				}
			}
			text := make([]byte, random.IntN(400))
			for i := range text {
				text[i] = letter()
			}
			want := -1
			for at := range slices.Backward(text) {
				for _, pattern := range patterns {
					passes := true
					for i, offset := range s.Offsets {
						passes = passes && (at+offset >= len(text) || text[at+offset] == pattern[i])
					}
					if passes {
						want = at
					}
				}
			}
			if got := s.Find(text); got != want {
				t.Fatalf("%v: found %d, want %d, in %q", Level(), got, want, text)
			}
		}
	})
}
