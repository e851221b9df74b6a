package kernel

import (
	"math/rand/v2"
	"testing"
)

func TestAddLinked(t *testing.T) {
	trials(t, 50, func(r *rand.Rand) {
		m, n, width := 1+anySize(r), 1+anySize(r), Padded(1+r.IntN(32))
		src, _ := fencedVector[float32](r, n*width)
		dst, intact := fencedVector[float32](r, m*width)
		links := make([]uint32, anySize(r))
		for i := range links {
			links[i] = uint32(r.IntN(n)<<16 | r.IntN(m))
		}
		check := expect(t, "AddLinked", Dense(dst, m, width), intact, func(i, j int) float32 {
			sum := dst[i*width+j]
			for _, link := range links {
				if int(link&0xffff) == i {
					sum += src[int(link>>16)*width+j]
				}
			}
			return sum
		})
		AddLinked(dst, src, width, links)
		if left := addLinked.get()(dst, src, width, []uint32{uint32(m)}) + addLinked.get()(dst, src, width, []uint32{uint32(n << 16)}); left != 2 {
			t.Errorf("%d of 2 links past the rows were refused", left)
		}
		check()
	})
}
