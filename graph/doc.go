// Package graph mines graphs that are given as tables of edges: PageRank, connected
// components, communities, the distribution of degrees, the diameter and backlinks.
//
// The first text column of a table is the source and the second the target. Ids are
// opaque strings, in the order of [table.CompareIDs]. The edges are partitioned and may
// be larger than memory; only a few numbers for each node have to fit.
package graph
