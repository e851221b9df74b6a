// Package testkit holds what the tests of several packages need.
package testkit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
)

// Root returns the checkout's top folder.
func Root(t testing.TB) string {
	t.Helper()
	folder, err := os.Getwd()
	for Check(t, err); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
	}
	t.Fatal("the test is not running in a checkout")
	return ""
}

// Shared returns the path of a public data set, which is kept beside the checkout
// because it belongs to others. CI cannot install it, so there too the test is skipped without that folder.
func Shared(t testing.TB, name string) string {
	t.Helper()
	folder := filepath.Join(filepath.Dir(Root(t)), "shared", "data")
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the public data sets are not in ../shared/data")
	}
	return filepath.Join(folder, filepath.FromSlash(name))
}

// Skip skips a test that lacks a program. In CI, which installs them all, it fails the test.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("QUARRY_NO_SKIPS") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Session returns a session on the embedded engine that ends with the test.
func Session(t testing.TB) *mr.Session {
	session := mr.Open(local.New(local.Options{}))
	t.Cleanup(func() { Check(t, session.Close()) })
	return session
}
