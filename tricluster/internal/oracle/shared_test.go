package oracle

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/tricluster"
)

var minDensities = []int64{0, 1, 2, 3, 5, 7, 9, 10} // in tenths

// The counts are those of an independent implementation in Python, with exact fractions.
var publicSets = []struct {
	file       string
	keepSpaces bool
	triples    int64
	atLeast    []int64
	members    int
}{
	{"imdb_top250.tsv", true, 3818, []int64{1274, 1273, 1222, 1041, 691, 273, 250, 250}, 15388},
	{"imdb_top250.tsv", false, 3818, []int64{1280, 1279, 1227, 1043, 694, 272, 249, 249}, 0},
	{"umls.tsv", true, 6529, []int64{2466, 2466, 2406, 2169, 1585, 1045, 565, 173}, 103278},
	{"kinships.tsv", true, 10686, []int64{6274, 6272, 6241, 6175, 5556, 3344, 882, 358}, 136621},
	{"movielens_tags.csv", true, 3683, []int64{2194, 2192, 2169, 2080, 1774, 1142, 1005, 1005}, 25390},
	{"lastfm_user_tag_artist.tsv", true, 186479, []int64{164222, 148676, 119364, 94252, 52373, 21691, 12585, 11836}, 0},
}

func openShared(t *testing.T, session *mr.Session, file string, keepSpaces bool) table.Data {
	in := must(table.Open(t.Context(), session, []string{testkit.Shared(t, "triples/"+file)}, table.Options{KeepSpaces: keepSpaces}))
	return must(in.Read(t.Context(), table.Request{Text: []int{0, 1, 2}}))
}

func TestPublishedCounts(t *testing.T) {
	for _, set := range publicSets {
		ctx, session := t.Context(), testkit.Session(t)
		data := openShared(t, session, set.file, set.keepSpaces)
		var counts []int64
		for _, tenths := range minDensities {
			r := must(tricluster.Find(ctx, data, tricluster.Options{MinDensity: big.NewRat(tenths, 10)}))
			counts = append(counts, r.Count)
			if r.Tuples != set.triples {
				t.Errorf("%s has %d triples, want %d", set.file, r.Tuples, set.triples)
			}
			if tenths == 0 && set.members > 0 {
				members := 0
				for _, c := range must(r.List(ctx, -1)) {
					members += len(slices.Concat(c.Sets...))
				}
				if members != set.members {
					t.Errorf("%s: the sets have %d members, want %d", set.file, members, set.members)
				}
			}
			r.Release()
		}
		if !slices.Equal(counts, set.atLeast) {
			t.Errorf("%s: got %v, want %v", set.file, counts, set.atLeast)
		}
	}
}

func TestAlgorithmsAgreeOnPublicData(t *testing.T) {
	for _, set := range publicSets {
		ctx, session := t.Context(), testkit.Session(t)
		data, want := openShared(t, session, set.file, set.keepSpaces), ""
		for _, options := range []tricluster.Options{{}, {Algorithm: tricluster.OnePass}, {Algorithm: tricluster.TwoStage}, {Algorithm: tricluster.TwoStage, GroupBy: 1, Reducers: 1}, {Algorithm: tricluster.TwoStage, GroupBy: 2, Reducers: 16}} {
			options.MinDensity = big.NewRat(1, 2)
			r := must(tricluster.Find(ctx, data, options))
			var text strings.Builder
			must(table.Write(ctx, &text, must(r.Table(ctx, -1)).Result, table.TSV))
			r.Release()
			if want == "" {
				want = text.String()
			} else if text.String() != want {
				t.Errorf("%s: %+v gives other bytes", set.file, options)
			}
		}
	}
}
