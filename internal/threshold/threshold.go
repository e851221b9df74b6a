// Package threshold holds the sizes at which code takes another path, such as spilling or
// splitting its work, in a form that tests can shrink. Small inputs then reach those paths.
package threshold

import (
	"os"
	"sync/atomic"
)

// variable carries the setting from a test to the processes that run its tasks.
const variable = "QUARRY_TEST_TINY_THRESHOLDS"

var shrunk atomic.Bool

// A Size is a threshold. Declare it in a package variable, and call Get outside hot loops.
type Size struct {
	Normal int
	// Tiny should be low enough for the files in examples/ to pass it.
	Tiny int
}

// Get returns the value in force.
func (s Size) Get() int {
	if shrunk.Load() {
		return s.Tiny
	}
	return s.Normal
}

// A Test is the part of testing.TB that Shrink needs.
type Test interface {
	Setenv(key, value string)
	Cleanup(func())
}

// Shrink makes every threshold tiny until the test ends, also in the child processes that it
// starts. The test cannot be parallel. Sums may then round differently, since they are cut elsewhere.
func Shrink(t Test) {
	t.Setenv(variable, "1")
	before := shrunk.Swap(true)
	t.Cleanup(func() { shrunk.Store(before) })
}

// Inherit takes the setting of the test that started this process. Only test binaries call it.
func Inherit() { shrunk.Store(os.Getenv(variable) != "") }
