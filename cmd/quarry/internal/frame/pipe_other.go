//go:build !linux

package frame

import "io"

func widenPipe(io.Writer) {}
