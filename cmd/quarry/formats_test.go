package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
)

// formatsScenario fits the same table in every format, and wants the CSV's result from each.
func formatsScenario(t *testing.T) scenario {
	s := scenario{name: "formats", files: map[string]string{}}
	paths, err := filepath.Glob(filepath.Join(testkit.Root(t), "table", "testdata", "formats", "points*"))
	testkit.Check(t, err)
	inputs := []string{"points.csv"}
	for _, path := range paths {
		contents, err := os.ReadFile(path)
		testkit.Check(t, err)
		s.files[filepath.Base(path)] = string(contents)
		inputs = append(inputs, filepath.Base(path))
	}
	lines := strings.SplitAfter(s.files["points.csv"], "\n")
	s.files["parts/half=a/0.csv"] = strings.Join(lines[:20], "")
	s.files["parts/half=b/0.csv"] = lines[0] + strings.Join(lines[20:], "")
	var want []float64
	for _, input := range append(inputs, "parts") {
		s.steps = append(s.steps, step{args: []string{"pca", input, "-k", "2"}, check: func(t *testing.T, got outcome) {
			succeeds(t, got)
			_, rows, _ := strings.Cut(got.stdout, "\n")
			var numbers []float64
			for word := range strings.FieldsSeq(rows) {
				if x, err := strconv.ParseFloat(word, 64); err == nil && strings.Contains(word, ".") {
					numbers = append(numbers, x)
				}
			}
			if want == nil {
				want = numbers
			}
			if len(want) < 6 || !slices.EqualFunc(numbers, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-9 }) {
				t.Errorf("quarry %s gives\n%s\nbut the CSV gives %v", got.line, got.stdout, want)
			}
		}})
	}
	s.steps = append(s.steps, step{args: split("describe parts")}, step{args: split("cocluster points.mtx -k 2")})
	return s
}
