package engine

import "golang.org/x/sys/unix"

// preferHugePages makes first touching the region several times cheaper.
func preferHugePages(region []byte) { _ = unix.Madvise(region, unix.MADV_HUGEPAGE) }
