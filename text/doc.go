// Package text counts, searches and indexes text: [WordCount], [CountRequests], [Grep], [BuildIndex],
// [SavedIndex.Search] and [PageLinks]. Package words says what a word is.
package text
