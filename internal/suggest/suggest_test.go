package suggest_test

import (
	"testing"

	"github.com/quarry/quarry/internal/suggest"
)

func TestClosest(t *testing.T) {
	names := []string{"kmeans", "knn", "pca", "PageRank", "tricluster", "k"}
	for typed, want := range map[string]string{
		"kmean":      "kmeans",
		"pagerank":   "PageRank",
		"KNN":        "knn",
		"tri":        "tricluster", // a prefix
		"pac":        "pca",        // swapped letters
		"tryclastar": "tricluster", // three edits
		"tryclastax": "",           // four
		"tr":         "",
		"x":          "", // One edit replaces all of it.
	} {
		if got := suggest.Closest(typed, names); got != want {
			t.Errorf("Closest(%q) = %q, want %q", typed, got, want)
		}
	}
}
