package words

import (
	"encoding/json"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// isInvisible reports whether a character only guides how text is shown, as a soft hyphen, a joiner or
// a mark of direction does. It neither ends a word nor is part of one. A zero-width space does end one.
func isInvisible(r rune) bool {
	return r != '\u200b' && unicode.In(r, unicode.Cf, unicode.Variation_Selector)
}

// isTypographic reports whether a letter or digit is a Latin ligature or a full-width form of plain ones.
func isTypographic(r rune) bool {
	return '\ufb00' <= r && r <= '\ufb06' || '０' <= r && r <= 'ｚ' && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// dottedI is Unicode's lower case of İ, which nobody types.
const dottedI = "i\u0307"

// respell drops a word's invisible characters, and writes its typographic ones plainly.
func respell(word string) string {
	var plain strings.Builder
	for _, r := range word {
		switch {
		case traitOf(r)&respelt == 0:
			plain.WriteRune(r)
		case isTypographic(r):
			plain.WriteString(norm.NFKC.String(string(r)))
		case !isInvisible(r):
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// savedOptions is Options in a file. Files from before words were respelt have no "respell".
type savedOptions struct {
	plainOptions
	Respell bool `json:"respell,omitempty"`
}

type plainOptions Options // without its methods

// MarshalJSON implements json.Marshaler.
func (o Options) MarshalJSON() ([]byte, error) {
	return json.Marshal(savedOptions{plainOptions(o), !o.keepSpelling})
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *Options) UnmarshalJSON(text []byte) error {
	var saved savedOptions
	err := json.Unmarshal(text, &saved)
	*o = Options(saved.plainOptions)
	o.keepSpelling = !saved.Respell
	return err
}
