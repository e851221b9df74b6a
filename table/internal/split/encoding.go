package split

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// CheckEncoding returns an error if an encoding's name is not known.
func CheckEncoding(name string) error {
	_, err := encodingNamed(name)
	return err
}

// encodingNamed returns nil for UTF-8, whose invalid bytes must be seen rather than replaced.
func encodingNamed(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	e, err := htmlindex.Get(name)
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf("--encoding %s is not known; names are such as latin1, windows-1251, shift_jis and utf-16le", name)
	}
	if canonical, _ := htmlindex.Name(e); canonical == "utf-8" {
		return nil, nil
	}
	return e, nil
}

const replacement = "\ufffd"

// strictDecoder keeps invalid bytes invalid. A decoder turns them all into U+FFFD, which
// would make different ids equal. Only an encoding that has that character may give it.
func strictDecoder(e encoding.Encoding) transform.Transformer {
	if _, err := e.NewEncoder().String(replacement); err == nil {
		return e.NewDecoder()
	}
	return unreplacing{e.NewDecoder()}
}

type unreplacing struct{ transform.Transformer }

func (u unreplacing) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = u.Transformer.Transform(dst, src, atEOF)
	if bytes.Contains(dst[:written], []byte(replacement)) {
		written = copy(dst, bytes.ReplaceAll(dst[:written], []byte(replacement), []byte{0xff}))
	}
	return written, read, err
}
