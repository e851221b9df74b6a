package kernel

import "unsafe"

// AddLinked adds, for each link, the row of src that its high 16 bits name to the row of dst
// that its low 16 bits name. Rows have width values, a number that [Padded] returns.
func AddLinked[Link ~uint32](dst, src []float32, width int, links []Link) {
	require(width > 0 && width == Padded(width))
	plain := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(links))), len(links))
	require(addLinked.get()(dst[:len(dst)/width*width], src[:len(src)/width*width], width, plain) == 0)
}

// addLinked stops at a link to a row that is not there, and returns how many are left.
var addLinked = portable(func(dst, src []float32, width int, links []uint32) int {
	for i, link := range links {
		to, from := int(link&0xffff)*width, int(link>>16)*width
		if to >= len(dst) || from >= len(src) {
			return len(links) - i
		}
		addScaledPortable(dst[to:][:width], 1, src[from:])
	}
	return 0
})
