package split

import (
	"bytes"
	"fmt"

	"github.com/quarry/quarry/internal/scan"
	"github.com/quarry/quarry/mr"
)

// A LineBudget bounds the length of a line, which cannot be split or spilled. Its zero value sets no bound.
type LineBudget struct {
	Memory int64
	// Copies is how many times a line's length it takes to work on such lines, in all the tasks together.
	Copies int64
}

// alwaysAllowed is a length that fits in any worker's own memory.
const alwaysAllowed = 4 << 20

// Longest returns the length of the longest line that is allowed.
func (b LineBudget) Longest() int {
	if b.Memory == 0 {
		return scan.MaxRecord
	}
	return int(min(max(b.Memory/b.Copies, alwaysAllowed), scan.MaxRecord))
}

// Refuse returns the error for something, such as "a line", that is longer than that.
func (b LineBudget) Refuse(what string) error {
	what = fmt.Sprintf("%s is over %d MiB; those of up to %d MiB", what, b.Longest()>>20, scan.MaxRecord>>20)
	return &mr.MemoryError{What: what, Need: float64(b.Copies * scan.MaxRecord), Budget: float64(b.Memory)}
}

// grow returns how many bytes to read in search of the end of a record, given what has been read of it and the wish.
func (b LineBudget) grow(record []byte, wanted int) (int, error) {
	longest := b.Longest()
	switch {
	case longest == scan.MaxRecord || bytes.IndexByte(record, '\n') >= 0: // An open quote may yet prove to enclose nothing.
		return wanted, nil
	case len(record) > longest:
		return 0, b.Refuse("a line")
	}
	return min(wanted, longest+1), nil
}
