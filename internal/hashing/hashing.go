// Package hashing hashes numbers and maps hashes to partitions.
package hashing

import "math/bits"

// Mix makes a well-mixed hash of a number, and different ones of different numbers. It is SplitMix64's finaliser.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Bucket maps a hash to one of n partitions, by its high bits.
func Bucket(hash uint64, n int) int {
	bucket, _ := bits.Mul64(hash, uint64(n))
	return int(bucket)
}

// Buckets sets buckets[i] to the [Bucket] of hashes[i].
func Buckets(buckets []int, hashes []uint64, n int) {
	for i, hash := range hashes {
		buckets[i] = Bucket(hash, n)
	}
}
