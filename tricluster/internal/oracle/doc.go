// Package oracle holds the tests of package tricluster. They use only what it exports, and compare
// that with brute force and with published counts.
package oracle
