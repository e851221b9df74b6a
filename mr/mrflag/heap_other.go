//go:build !linux

package mrflag

func prepareHeap(int64) {}
