package frame

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/quarry/quarry/internal/suggest"
)

const helpWidth = 80

// version is set by the linker in a release.
var version string

func newRoot(env Environment) *cobra.Command {
	root := &cobra.Command{
		Use:           "quarry",
		Long:          "Quarry mines data at any size: on all cores, or on Apache Spark with --spark.",
		Version:       currentVersion(),
		Args:          refuseUnknownCommand,
		RunE:          func(root *cobra.Command, _ []string) error { return root.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(env.Stdin)
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)
	root.SetHelpFunc(printHelp)
	root.SetFlagErrorFunc(explainFlagError)
	for _, g := range groups {
		root.AddGroup(&cobra.Group{ID: string(g), Title: string(g)})
	}
	for _, c := range commands {
		if slices.Contains(env.args, c.Name) {
			root.AddCommand(c.build(env))
		} else { // Completion needs only its name, and declaring every command's flags would take a millisecond.
			root.AddCommand(&cobra.Command{Use: c.Name, Short: c.Short, GroupID: string(c.Group), Run: func(*cobra.Command, []string) {}})
		}
	}
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		_, unknown, _ := root.Find(args)
		return refuseUnknownCommand(root, unknown)
	}
	return root
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func refuseUnknownCommand(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, c := range commands {
		names = append(names, c.Name)
	}
	if meant := suggest.Closest(args[0], names); meant != "" {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], meant)
	}
	return fmt.Errorf("unknown command %q; quarry help lists them", args[0])
}

func explainFlagError(called *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return errors.New(strings.Replace(err.Error(), "-k, --k", "-k", 1))
	}
	if !called.HasParent() && called.Flags().NArg() > 0 {
		return refuseUnknownCommand(called, called.Flags().Args())
	}
	var names []string
	called.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if meant := suggest.Closest(unknown.GetSpecifiedName(), names); meant != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return fmt.Errorf("%w; %s --help lists the flags", err, called.CommandPath())
}

func printHelp(c *cobra.Command, _ []string) {
	var b strings.Builder
	if c.HasParent() {
		describeCommand(&b, c)
	} else {
		listCommands(&b, c)
	}
	fmt.Fprint(c.OutOrStdout(), b.String())
}

func listCommands(b *strings.Builder, root *cobra.Command) {
	fmt.Fprintf(b, "%s\n\nUsage:\n  quarry COMMAND INPUT... [flags]\n", root.Long)
	for _, g := range groups {
		fmt.Fprintf(b, "\n%s:\n", g)
		for _, c := range commands {
			if c.Group == g {
				fmt.Fprintf(b, "  %-12s%s\n", c.Name, c.Short)
			}
		}
	}
	b.WriteString("\nquarry help COMMAND gives its flags and an example.\n")
	b.WriteString("quarry completion SHELL sets up completion; quarry --version gives the version.\n")
}

func describeCommand(b *strings.Builder, c *cobra.Command) {
	if c.GroupID == "" {
		fmt.Fprintf(b, "%s\n\n%s", strings.TrimSpace(c.Long), c.UsageString())
		return
	}
	fmt.Fprintf(b, "%s.\n\n%s\n\nUsage:\n  %s\n\nExamples:\n%s\n", c.Short, wrap(c.Long), c.UseLine(), c.Example)
	b.WriteString(flagSections(c, ownFlags, outputFlags, readingFlags, engineFlags))
}

func flagSections(c *cobra.Command, headings ...string) string {
	b := new(strings.Builder)
	for _, heading := range headings {
		section := pflag.NewFlagSet(heading, pflag.ContinueOnError)
		section.SortFlags = false
		c.Flags().VisitAll(func(flag *pflag.Flag) {
			if sectionOf(flag) == heading && flag.Name != "help" {
				section.AddFlag(flag)
			}
		})
		if section.HasAvailableFlags() {
			fmt.Fprintf(b, "\n%s:\n%s", heading, strings.Replace(section.FlagUsagesWrapped(helpWidth), "-k, --k ", "    -k  ", 1))
		}
	}
	return b.String()
}

// wrap fills each paragraph that is not indented.
func wrap(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		if strings.HasPrefix(paragraph, " ") {
			continue
		}
		var lines []string
		for word := range strings.FieldsSeq(paragraph) {
			if last := len(lines) - 1; last >= 0 && len([]rune(lines[last]+word)) < helpWidth {
				lines[last] += " " + word
			} else {
				lines = append(lines, word)
			}
		}
		paragraphs[i] = strings.Join(lines, "\n")
	}
	return strings.Join(paragraphs, "\n\n")
}
