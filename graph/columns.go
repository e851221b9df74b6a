package graph

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/quarry/quarry/table"
)

// nameWords splits a column's name, such as FromNodeId or from_node_id, into words in lower case.
func nameWords(name string) []string {
	var spaced []rune
	previous := ' '
	for _, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced = append(spaced, ' ')
		}
		if unicode.IsLetter(r) {
			spaced = append(spaced, unicode.ToLower(r))
		}
		previous = r
	}
	words := strings.Fields(string(spaced))
	if n := len(words) - 1; n >= 0 && len(words[n]) > len("sid") && strings.HasSuffix(words[n], "id") {
		words = append(words[:n], strings.TrimSuffix(words[n], "id"), "id")
	}
	return words
}

// endWords are the words that name the source and the target of an edge.
var endWords = [2][]string{
	strings.Fields("source src from origin sender citing follower"),
	strings.Fields("target tgt dst dest destination to receiver recipient cited followee followed"),
}

// cutEnd returns the rest of a name that has one of an end's words, as "station id" of from_station_id.
func cutEnd(name string, end int) (rest string, found bool) {
	words := nameWords(name)
	i := slices.IndexFunc(words, func(word string) bool { return slices.Contains(endWords[end], word) })
	if i < 0 {
		return "", false
	}
	return strings.Join(slices.Delete(words, i, i+1), " "), true
}

// namedEnds returns the first pair of columns that are named as a source and a target, such as from_id and to_id.
func namedEnds(all []table.InputColumn, chosen []int) (source, target int, found bool) {
	targets := map[string]int{}
	for _, column := range slices.Backward(chosen) {
		if rest, found := cutEnd(all[column].Name, 1); found {
			targets[rest] = column
		}
	}
	for _, source := range chosen {
		rest, found := cutEnd(all[source].Name, 0)
		if target, paired := targets[rest]; found && paired && source != target {
			return source, target, true
		}
	}
	return 0, 0, false
}

// OrderEnds puts the source and the target first among two or more chosen columns. They are a pair that is named so,
// or else the first two. It is an error if both look like the edges.
func OrderEnds(all []table.InputColumn, chosen []int) ([]int, error) {
	source, target, found := namedEnds(all, chosen)
	if !found {
		return chosen, nil
	}
	isEnd := func(column int) bool { return column == source || column == target }
	first, second := all[chosen[0]], all[chosen[1]]
	rest, _ := cutEnd(all[source].Name, 0)
	switch isPlain := slices.Contains([]string{"", "id", "node", "node id", "name", "vertex"}, rest); {
	case slices.ContainsFunc(chosen[:2], isEnd):
	case !isPlain && (shareIDs(first, second) || !shareIDs(all[source], all[target])):
		return chosen, nil // They are a period, such as valid_from and valid_to.
	case shareIDs(first, second) && (!first.Numeric || slices.Equal(nameWords(first.Name), nameWords(second.Name))):
		return nil, fmt.Errorf("the edges could be from %q to %q, or from %q to %q", first.Name, second.Name, all[source].Name, all[target].Name)
	}
	return append([]int{source, target}, slices.DeleteFunc(slices.Clone(chosen), isEnd)...), nil
}

func shareIDs(a, b table.InputColumn) bool {
	ids := make(map[string]bool, len(a.Sample))
	for _, id := range a.Sample {
		ids[id] = id != ""
	}
	return slices.ContainsFunc(b.Sample, func(id string) bool { return ids[id] })
}

// A Likelihood says how strongly the names of two columns suggest two kinds of node.
type Likelihood uint8

// The results of [TwoKinds].
const (
	Unlikely Likelihood = iota
	// Possible is for the ids of two different things, such as store_id and sku_id.
	Possible
	// Likely is for names of known kinds, such as userId and movieId.
	Likely
)

// kindWords name kinds of node. Those of one line may be the same kind, as a user and an author.
var kindWords = [][]string{
	strings.Fields("user customer author actor person member student viewer visitor reader buyer client patient employee player friend manager"),
	strings.Fields("item product movie film book song track album anime game video recipe article paper post page document doc sku"),
	strings.Fields("tag keyword genre topic word term category"),
	strings.Fields("artist"), strings.Fields("group club team course"), strings.Fields("order basket transaction session invoice"),
	strings.Fields("business store shop venue restaurant"),
}

// TwoKinds says whether one id may stand for a different node in each of two columns, which [Sides] keeps apart.
// It is Unlikely if they have no id in common and are not both numbers, since nothing is then confused.
func TwoKinds(source, target table.InputColumn) Likelihood {
	var kinds [2]int
	var stems [2]string
	ids := 0
	for end, column := range []table.InputColumn{source, target} {
		words := nameWords(column.Name)
		if n := len(words) - 1; n > 0 && words[n] == "id" {
			words = words[:n]
			ids++
		}
		if _, isEnd := cutEnd(column.Name, end); isEnd || len(words) == 0 {
			return Unlikely
		}
		stems[end] = strings.TrimSuffix(words[len(words)-1], "s")
		kinds[end] = slices.IndexFunc(kindWords, func(kind []string) bool {
			return slices.Contains(kind, stems[end]) || slices.Contains(kind, words[len(words)-1])
		})
	}
	known := kinds[0] >= 0 && kinds[1] >= 0
	switch {
	case stems[0] == stems[1], known && kinds[0] == kinds[1], !known && ids < 2:
		return Unlikely
	case known && (source.Numeric && target.Numeric && len(source.Sample) >= manyRows || shareIDs(source, target)):
		return Likely
	case slices.Contains(stems[:], "parent") || !shareIDs(source, target):
		return Unlikely
	}
	return Possible
}

// manyRows is a sample that may not be the whole table.
const manyRows = 200
