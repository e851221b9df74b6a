// Package tricluster finds prime OAC-triclusters in triples, such as (user, tag, page),
// and their like in tuples of any length from two.
//
// Each triple generates a box. Its first set holds every user who gave that tag to that
// page, its second every tag that the user gave to the page, and its third every page to
// which the user gave the tag. These are its prime sets. The box's density is the share of
// its cells that are triples of the input. Triples that generate the same box are merged.
//
// [Find] does this as MapReduce jobs, and [Online] as the triples arrive. They differ only
// in how they come by prime sets, and give the same result in the same order.
//
// The method is that of Zudin, Gnatyshak and Ignatov (CLA 2015). docs/triclustering.md
// describes the jobs, their cost and their limits.
package tricluster
