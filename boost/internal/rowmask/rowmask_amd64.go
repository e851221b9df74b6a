package rowmask

import (
	"golang.org/x/sys/cpu"

	"github.com/quarry/quarry/internal/kernel"
)

//go:noescape
func divideAVX2(in, out, parent []uint64, column []uint8, set *Set)

//go:noescape
func listBMI(rows []uint16, mask []uint64) int

//go:noescape
func walkAVX2(nodes []uint8, splits []Split, columns []uint8)

func divide(in, out, parent []uint64, column []uint8, set *Set) {
	if kernel.Level() >= kernel.AVX2 {
		divideAVX2(in, out, parent, column, set)
		return
	}
	dividePortable(in, out, parent, column, set)
}

func list(rows []uint16, mask []uint64) int {
	if kernel.Level() >= kernel.AVX2 && cpu.X86.HasBMI1 {
		return listBMI(rows, mask)
	}
	return listPortable(rows, mask)
}

func walk(nodes []uint8, splits []Split, columns []uint8) bool {
	if kernel.Level() < kernel.AVX2 {
		return false
	}
	walkAVX2(nodes, splits, columns)
	return true
}
