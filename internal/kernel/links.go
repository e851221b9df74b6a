package kernel

import "unsafe"

// LinkBits is how many low bits of a link name a row of dst. The rest name a row of src.
// Rows have width values, which must take a multiple of 32 bytes.
const LinkBits = 19

// AddLinked adds each link's row of src to its row of dst.
func AddLinked[Link ~uint32](dst, src []float32, width int, links []Link) {
	followLinks(addLinked, dst, src, width, links)
}

// UniteLinked ORs each link's row of src into its row of dst.
func UniteLinked[Link ~uint32](dst, src []uint64, width int, links []Link) {
	followLinks(uniteLinked, dst, src, width, links)
}

// A linkKernel stops at a link to a row that is not there, and returns how many are left.
type linkKernel[T any] = func(dst, src []T, width int, links []uint32) int

func followLinks[T any, Link ~uint32](kernel *variants[linkKernel[T]], dst, src []T, width int, links []Link) {
	require(width > 0 && uintptr(width)*unsafe.Sizeof(dst[0])%32 == 0)
	plain := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(links))), len(links))
	require(kernel.get()(dst[:len(dst)/width*width], src[:len(src)/width*width], width, plain) == 0)
}

func portableLinks[T any](join func(dst, src []T)) *variants[linkKernel[T]] {
	return portable(func(dst, src []T, width int, links []uint32) int {
		for i, link := range links {
			to, from := int(link%(1<<LinkBits))*width, int(link>>LinkBits)*width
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
