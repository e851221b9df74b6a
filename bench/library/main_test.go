package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr/mrflag"
)

// The answers are those of the commands on the same files. Later steps read what earlier ones wrote.
var steps = []struct{ line, answer string }{
	{"tricluster tags.csv", "8 triclusters, the first of volume 12"},
	{"tricluster-count tags.csv", "8 triclusters, the first of volume 12"},
	{"cocluster diagonal.csv", "20 members, cost 0"},
	{"rules toolbags.csv", `\d+ rules, the first of lift [\d.]+`},
	{"kmeans curing.csv curing.csv", "40 clusters, SSE 0"},
	{"canopy finds.csv", "4 canopies"},
	{"gmm curing.csv curing.csv", "mean log-likelihood 2.81632"},
	{"pca finds.csv", `variances \[194.331 120.615\]`},
	{"ica signals.csv", `first row \[-0.21\d* 0.81\d*\]`},
	{"describe curing.csv", "2 columns, first mean 25.75"},
	{"knn curing.csv curing-days.csv", "5 queries, the first nearest to row 3"},
	{"linreg curing.csv", "RMSE 4.95199"},
	{"lwlr curing.csv curing-days.csv", "5 predictions"},
	{"logreg stones.csv stones.model", "objective 77.1408"},
	{"predict stones.csv stones.model predicted.csv", "45 predictions"},
	{"svm stones.csv", "objective 138.102"},
	{"boost stones.csv", `100 trees`},
	{"recommend diagonal.csv", "90 recommendations"},
	{"mlp stones.csv", `objective [12]\.\d+`},
	{"bayes messages.csv", "4 classes, 103 terms"},
	{"pagerank roads.csv", "crusher ranks first, with 0.131822"},
	{"components roads.csv", "2 components, the first named crusher"},
	{"communities roads.csv", "3 communities, modularity 0.2755"},
	{"degrees roads.csv", "highest degree 3"},
	{"diameter roads.csv", "effective diameter 3.95"},
	{"backlinks roads.csv", "crusher has 3 sources"},
	{"topics notes.txt", `perplexity 8\.\d+`},
	{"wordcount quarry.txt", `75 distinct, led by \{a 8\}`},
	{"grep quarry.txt", "1 lines"},
	{"stream quarry.txt", "78 distinct words"},
	{"urls access.log", `5 distinct, led by \{/index.html 3\}`},
	{"index quarry.txt quarry.index", "75 terms, 113 postings"},
	{"search quarry.index", "4 matches, 4 snippets"},
}

func TestEveryJobGivesItsCommandsAnswer(t *testing.T) {
	examples, folder := os.DirFS(filepath.Join(testkit.Root(t), "examples")), t.TempDir()
	testkit.Check(t, os.CopyFS(folder, examples))
	t.Chdir(folder)
	var diagonal []byte
	for i := range 10 {
		diagonal = fmt.Appendf(diagonal, "r%d,c%d\n", i, i)
	}
	testkit.Check(t, os.WriteFile("diagonal.csv", diagonal, 0o600))
	if len(steps) != len(jobs) {
		t.Errorf("there are %d steps for %d jobs", len(steps), len(jobs))
	}
	for _, step := range steps {
		var out strings.Builder
		err := run(t.Context(), new(mrflag.Config), strings.Fields(step.line), &out)
		if err != nil || !regexp.MustCompile(`^`+step.answer+`\n\d+\.\d{3}\n$`).MatchString(out.String()) {
			t.Errorf("%s gives %q and %v, want %s", step.line, out.String(), err, step.answer)
		}
	}
}

func TestAJobsErrorIsReturned(t *testing.T) {
	err := run(t.Context(), new(mrflag.Config), []string{"pca", "absent.csv"}, new(strings.Builder))
	if err == nil || !strings.Contains(err.Error(), "absent.csv") {
		t.Errorf("got %v", err)
	}
}
