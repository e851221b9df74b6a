// Package tricluster finds prime OAC-triclusters in triples, such as (user, tag, page),
// and their like in tuples of any length from two.
//
// Each triple generates a box. Its first set holds every user who gave that tag to that
// page, its second every tag that the user gave to the page, and its third every page to
// which the user gave the tag. These are its prime sets. The box's density is the share of
// its cells that are triples of the input. Triples that generate the same box are merged.
//
// [Find] does this as MapReduce jobs, and [Online] as the triples arrive. They differ only
// in how they find the prime sets, and give the same result in the same order.
//
// # The paper and the code
//
// The method is that of Zudin, Gnatyshak and Ignatov (CLA 2015). In their terms, a triple
// (g, m, b) generates the tricluster (Primes[m, b], Primes[g, b], Primes[g, m]).
//
//	primes.go    the prime sets, by composite keys: the default
//	twostage.go  the prime sets by Algorithms 2 and 3, the first map and reduce
//	online.go    the prime sets by Algorithm 1
//	identify.go  an id for each distinct prime set, so that a tricluster is three numbers
//	assemble.go  Algorithms 4 and 5, the second map and reduce: make the triclusters and merge them
//
// A run drops repeated triples (internal/relation), indexes them unless density is skipped
// (internal/density), and then runs one of the three prime-set jobs, identifyJob and assembleJob.
//
// What makes the result readable comes after the paper:
//
//	picks.go       first rows that differ, and the dense boxes around them (internal/pick)
//	suggest.go     the likeliest missing triples, and their test (internal/suggest)
//	containing.go  the triclusters that hold a value
//
// The jobs call a column an axis, and work on ids in place of text. docs/triclustering.md
// describes their cost and their limits.
package tricluster
