// Package text counts, searches and indexes text.
package text
