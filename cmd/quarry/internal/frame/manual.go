package frame

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Manual returns the help of all commands as the Markdown page docs/commands.md.
func Manual() string {
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Made from the help by: go test ./cmd/quarry -run CommandsPage -update -->\n\n")
	page.WriteString("`quarry COMMAND INPUT... [flags]`. Every command also takes the [common flags](#common-flags).\n\n| Command | Does |\n|---|---|\n")
	var ordered []*cobra.Command
	for _, g := range groups {
		for _, c := range commands {
			if c.Group == g {
				fmt.Fprintf(&page, "| [`%s`](#%[1]s) | %s |\n", c.Name, c.Short)
				ordered = append(ordered, c.build(Environment{}))
			}
		}
	}
	for _, c := range ordered {
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n\nUsage:\n  quarry %s\n\nExamples:\n%s\n%s```\n", c.Name(), wrap(c.Long), c.Use, c.Example, flagSections(c, ownFlags))
	}
	fmt.Fprintf(&page, "\n## Common flags\n\n```text%s```\n", flagSections(ordered[0], outputFlags, readingFlags, engineFlags))
	return page.String()
}
