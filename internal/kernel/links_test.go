package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestUniteLinked(t *testing.T) {
	EachLevel(func() {
		dst := []uint64{1, 1, 1, 1, 2, 2, 2, 2, 4, 4, 4, 4}
		UniteLinked(dst, []uint64{0, 1, 8, 1 << 63, 16, 0, 0, 2}, 4, []uint32{0<<16 | 1, 1<<16 | 1, 1 << 16}, 16)
		if want := []uint64{17, 1, 1, 3, 18, 3, 10, 1<<63 | 2, 4, 4, 4, 4}; !slices.Equal(dst, want) {
			t.Errorf("%v gives %v, want %v", Level(), dst, want)
		}
	})
}

func TestAddLinked(t *testing.T) {
	trials(t, 50, func(r *rand.Rand) {
		m, n, width := 1+anySize(r), 1+anySize(r), Padded(1+r.IntN(32))
		dstBits := 16 + r.IntN(4)
		src, _ := guardedVector[float32](r, n*width)
		dst, intact := guardedVector[float32](r, m*width)
		links := make([]uint32, anySize(r))
		for i := range links {
			links[i] = uint32(r.IntN(n)<<dstBits | r.IntN(m))
		}
		check := expect(t, "AddLinked", Dense(dst, m, width), intact, func(i, j int) float32 {
			sum := dst[i*width+j]
			for _, link := range links {
				if int(link%(1<<dstBits)) == i {
					sum += src[int(link>>dstBits)*width+j]
				}
			}
			return sum
		})
		AddLinked(dst, src, width, links, dstBits)
		if left := addLinked.get()(dst, src, width, []uint32{uint32(m)}, dstBits) + addLinked.get()(dst, src, width, []uint32{uint32(n << dstBits)}, dstBits); left != 2 {
			t.Errorf("%d of 2 links past the rows were refused", left)
		}
		check()
	})
}
