// Package view converts between strings and bytes without a copy.
package view

import "unsafe"

// String returns bytes as a string that lasts only as long as they are left alone.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns a string's bytes, which may only be read.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
