package kernel

import "unsafe"

// A link names a row of dst in its low dstBits, and a row of src in the rest.
// Rows have width values, which must take a multiple of 32 bytes.

// AddLinked adds each link's row of src to its row of dst.
func AddLinked[Link ~uint32](dst, src []float32, width int, links []Link, dstBits int) {
	followLinks(addLinked, dst, src, width, links, dstBits)
}

// UniteLinked ORs each link's row of src into its row of dst.
func UniteLinked[Link ~uint32](dst, src []uint64, width int, links []Link, dstBits int) {
	followLinks(uniteLinked, dst, src, width, links, dstBits)
}

// A linkKernel stops at a link to a row that is not there, and returns how many are left.
type linkKernel[T any] = func(dst, src []T, width int, links []uint32, dstBits int) int

func followLinks[T any, Link ~uint32](kernel *variants[linkKernel[T]], dst, src []T, width int, links []Link, dstBits int) {
	require(width > 0 && uintptr(width)*unsafe.Sizeof(dst[0])%32 == 0 && uint(dstBits) < 32)
	plain := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(links))), len(links))
	require(kernel.get()(dst[:len(dst)/width*width], src[:len(src)/width*width], width, plain, dstBits) == 0)
}

func portableLinks[T any](join func(dst, src []T)) *variants[linkKernel[T]] {
	return portable(func(dst, src []T, width int, links []uint32, dstBits int) int {
		for i, link := range links {
			to, from := int(link&(1<<dstBits-1))*width, int(link>>dstBits)*width
			if to >= len(dst) || from >= len(src) {
				return len(links) - i
			}
			join(dst[to:][:width], src[from:][:width])
		}
		return 0
	})
}

var (
	addLinked   = portableLinks(func(dst, src []float32) { addScaledPortable(dst, 1, src) })
	uniteLinked = portableLinks(Unite)
)

// Unite ORs src into dst.
func Unite(dst, src []uint64) {
	for i, word := range src[:len(dst)] {
		dst[i] |= word
	}
}
