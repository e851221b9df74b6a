package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/quarry/quarry/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md from the help")

func TestTheCommandsPageIsTheHelp(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Made from the help by: go test ./cmd/quarry/internal/cli -run CommandsPage -update -->\n\n")
	page.WriteString("`quarry COMMAND INPUT... [flags]`. Every command also takes the [common flags](#common-flags).\n\n| Command | Does |\n|---|---|\n")
	var ordered []*cobra.Command
	for _, g := range groups {
		for _, c := range commands {
			if c.group == g {
				fmt.Fprintf(&page, "| [`%s`](#%[1]s) | %s |\n", c.name, c.meaning)
				ordered = append(ordered, c.build(environment{}))
			}
		}
	}
	for _, c := range ordered {
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n\nUsage:\n  quarry %s\n\nExamples:\n%s\n%s```\n", c.Name(), wrap(c.Long), c.Use, c.Example, flagSections(c, ownFlags))
	}
	fmt.Fprintf(&page, "\n## Common flags\n\n```text%s```\n", flagSections(ordered[0], outputFlags, readingFlags, engineFlags))

	path := filepath.Join(testkit.Root(t), "docs", "commands.md")
	if *update {
		testkit.Check(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	if written, _ := os.ReadFile(path); string(written) != page.String() {
		t.Error("docs/commands.md is out of date: run go test ./cmd/quarry/internal/cli -run CommandsPage -update")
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

// The blocks of a page run in turn. Those that need more than quarry, such as Go or Spark, are run by .ci/.
func TestTheManualsCommandsRun(t *testing.T) {
	blocks, needsMore := regexp.MustCompile("(?s)```sh\n(.*?)```"), regexp.MustCompile(`(?m)^(go |bench/|scripts/|\.ci/).*\n`)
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

func TestTheManualsLinksLead(t *testing.T) {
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
