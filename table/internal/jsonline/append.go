package jsonline

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// AppendQuoted appends s as a JSON string, and escapes only what JSON requires. An invalid byte becomes U+FFFD.
func AppendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size - 1
				continue
			}
		}
		dst = append(dst, s[copied:i]...)
		copied = i + 1
		switch {
		case c >= utf8.RuneSelf:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		case c >= ' ':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, s[copied:]...), '"')
}

// AppendList appends an array of strings. It first joins the members as they are and checks
// the whole, which is several times faster than looking into each short member.
func AppendList(dst []byte, members []string) []byte {
	if len(members) == 0 {
		return append(dst, "[]"...)
	}
	start := len(dst)
	dst = AppendJoined(append(dst, `["`...), members, `","`)
	dst = append(dst, `"]`...)
	if NeedsNoEscape(dst[start:], 2*len(members)) {
		return dst
	}
	dst = dst[:start+1]
	for _, member := range members {
		dst = append(AppendQuoted(dst, member), ',')
	}
	dst[len(dst)-1] = ']'
	return dst
}

// AppendJoined appends one or more members with a separator between them. The separator has
// at most eight bytes, so that it can be stored as one word.
func AppendJoined(dst []byte, members []string, separator string) []byte {
	var word [8]byte
	copy(word[:], separator)
	size := len(members)*len(separator) + len(word)
	for _, member := range members {
		size += len(member)
	}
	at := len(dst)
	dst = slices.Grow(dst, size)[:at+size]
	for _, member := range members {
		at += copy(dst[at:], member)
		*(*[8]byte)(dst[at:]) = word
		at += len(separator)
	}
	return dst[:at-len(separator)]
}

// NeedsNoEscape reports whether text needs no escape, given how many quotes are meant to be in it.
func NeedsNoEscape(text []byte, quotes int) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	var control, seen uint64
	rest := text
	for ; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		control |= (word - ' '*ones) &^ word
		seen |= word
	}
	for _, c := range rest {
		control |= uint64((c - ' ') &^ c)
		seen |= uint64(c)
	}
	return control&highBits == 0 && bytes.Count(text, []byte{'"'}) == quotes &&
		bytes.IndexByte(text, '\\') < 0 && (seen&highBits == 0 || utf8.Valid(text))
}
