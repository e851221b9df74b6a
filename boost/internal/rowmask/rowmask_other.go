//go:build !amd64

package rowmask

func divide(in, out, parent []uint64, column []uint8, set *Set) {
	dividePortable(in, out, parent, column, set)
}

func list(rows []uint16, mask []uint64) int { return listPortable(rows, mask) }

func walk([]uint8, []Split, []uint8) bool { return false }
