package radix

import "encoding/binary"

// StringKey returns a key that never falls as s rises: its first eight bytes.
func StringKey(s string) uint64 {
	switch n := len(s); {
	case n >= 8:
		return binary.BigEndian.Uint64([]byte(s[:8]))
	case n >= 4: // The two halves overlap.
		return uint64(binary.BigEndian.Uint32([]byte(s[:4])))<<32 | uint64(binary.BigEndian.Uint32([]byte(s[n-4 : n][:4])))<<(64-8*n)
	case n > 0:
		return uint64(s[0])<<56 | uint64(s[n/2])<<(56-8*(n/2)) | uint64(s[n-1])<<(64-8*n)
	}
	return 0
}
