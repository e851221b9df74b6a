package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md from the help")

func TestTheCommandsPageIsTheHelp(t *testing.T) {
	page := frame.Manual()
	path := filepath.Join(testkit.Root(t), "docs", "commands.md")
	if *update {
		testkit.Check(t, os.WriteFile(path, []byte(page), 0o644))
	}
	if written, _ := os.ReadFile(path); string(written) != page {
		t.Error("docs/commands.md is out of date: run go test ./cmd/quarry -run CommandsPage -update")
	}
}

func manualPages(t *testing.T) (pages []string) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, err := filepath.Glob(filepath.Join(testkit.Root(t), pattern))
		testkit.Check(t, err)
		pages = append(pages, found...)
	}
	return pages
}

// The blocks of a page run in turn. Those that need more than quarry, such as Go or Spark, are run by .ci/; DuckDB's is not.
func TestTheManualsCommandsRun(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```")
	needsMore := regexp.MustCompile(`(?m)^(CGO_ENABLED=0 )?(go |duckdb |bench/|scripts/|\.ci/).*\n`)
	for _, page := range manualPages(t) {
		if filepath.Base(page) == "spark.md" {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			testkit.Check(t, err)
			enterCopyOfExamples(t)
			for _, block := range blocks.FindAllStringSubmatch(string(text), -1) {
				shell(t, needsMore.ReplaceAllString(strings.ReplaceAll(block[1], "go run ./cmd/quarry", "quarry"), ""))
			}
		})
	}
}

func TestTheManualsLinksResolve(t *testing.T) {
	for _, page := range manualPages(t) {
		text, err := os.ReadFile(page)
		testkit.Check(t, err)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[)#]`).FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
