package graph_test

import (
	"encoding/json"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry/graph"
	"github.com/quarry/quarry/internal/testkit"
)

// sharedRows returns the first two fields of each line of a public file.
func sharedRows(t *testing.T, name string) (rows [][]string) {
	text, err := os.ReadFile(testkit.Shared(t, "graphs/"+name))
	testkit.Check(t, err)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
			rows = append(rows, fields[:min(2, len(fields))])
		}
	}
	return rows
}

func TestLDBCValidationGraphs(t *testing.T) {
	text, err := os.ReadFile(testkit.Shared(t, "graphs/ldbc/params.json"))
	testkit.Check(t, err)
	var params struct {
		Graphs map[string]struct {
			Directed bool
			PR       *graph.PageRankOptions
			WCC      *struct{}
		}
	}
	testkit.Check(t, json.Unmarshal(text, &params))
	if len(params.Graphs) != 6 {
		t.Fatalf("there are %d graphs", len(params.Graphs))
	}
	// The expected ranks of the two larger graphs are themselves only this close to the power method's.
	tolerances := map[string]float64{"pr-dir": 2e-6, "pr-undir": 1e-7}
	for name, p := range params.Graphs {
		s := sample{edges: sharedRows(t, "ldbc/"+name+".e"), isolated: sharedRows(t, "ldbc/"+name+".v")}
		got := map[string]float64{}
		compare := func(suffix string, tolerance float64) {
			expected := sharedRows(t, "ldbc/"+name+suffix)
			for _, row := range expected {
				want, err := strconv.ParseFloat(row[1], 64)
				testkit.Check(t, err)
				if !(math.Abs(got[row[0]]-want) <= tolerance*want) || len(got) != len(expected) {
					t.Errorf("%s%s: node %s of %d has %v, want %v", name, suffix, row[0], len(got), got[row[0]], want)
				}
			}
		}
		if p.PR != nil {
			p.PR.Undirected = !p.Directed
			p.PR.Tolerance = -1
			_, ranks, err := s.ranks(t, testkit.Session(t), *p.PR, -1)
			testkit.Check(t, err)
			for _, r := range ranks {
				got[r.Node] = r.Rank
			}
			compare(".pr.expected", max(tolerances[name], 1e-14))
		}
		if p.WCC != nil {
			_, members := s.members(t, testkit.Session(t), -1)
			for _, m := range members {
				got[m.Node], err = strconv.ParseFloat(m.Component, 64)
				testkit.Check(t, err)
			}
			compare(".wcc.expected", 0)
		}
	}
}

func TestGnutellaAgreesWithNetworkX(t *testing.T) {
	s := sample{edges: sharedRows(t, "p2p-Gnutella08.txt")}
	session := testkit.Session(t)
	_, ranks, err := s.ranks(t, session, graph.PageRankOptions{}, 5)
	testkit.Check(t, err)
	for i, want := range []graph.Rank{{"367", 0.0023879093}, {"249", 0.0021844944}, {"145", 0.0020551139}, {"264", 0.0019989882}, {"266", 0.0019636119}} {
		if ranks[i].Node != want.Node || math.Abs(ranks[i].Rank-want.Rank) > 1e-10 {
			t.Errorf("place %d has %v, want %v", i+1, ranks[i], want)
		}
	}
	if found, _ := s.members(t, session, 0); found.Components != 2 || found.Sizes[6299] != 1 || found.Sizes[2] != 1 {
		t.Errorf("the components have the sizes %v", found.Sizes)
	}
}
