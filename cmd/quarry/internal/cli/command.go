package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A command describes a subcommand.
type command struct {
	name  string
	group group
	// arguments is the usage line's arguments, if they are not "INPUT...".
	arguments string
	// leading is how many arguments come before the inputs, as grep's pattern does.
	leading int
	// inputsOptional lets the command run without an input.
	inputsOptional bool
	// noInputs is set for a command that reads no table, and so has no reading flags.
	noInputs bool
	// frugal is set where the peak memory matters more than a few percent of the time.
	frugal bool
	// failure is the exit status of a failed run, if it is not 1.
	failure int

	meaning string // one line
	about   string // what it does and what its columns are
	memory  string // what must fit in memory
	// examples are command lines that run in turn from a checkout, and are run by the tests.
	examples []string

	// define declares the command's own flags, and returns its work.
	define func(r *run) func(context.Context) error
}

// A group is a heading in the list of commands.
type group string

const (
	patterns   group = "Find patterns in relations"
	clustering group = "Cluster rows"
	structure  group = "Find components and topics"
	learning   group = "Classify and predict"
	graphs     group = "Mine graphs"
	texts      group = "Count and search text"
	tools      group = "Look at data and make it"
)

var groups = []group{patterns, clustering, structure, learning, graphs, texts, tools}

var commands []*command

// register adds a command, to the help and to the conformance suite too.
func register(c command) {
	commands = append(commands, &c)
	slices.SortFunc(commands, func(a, b *command) int { return strings.Compare(a.name, b.name) })
}

func (c *command) usage() string { return c.name + " " + cmp.Or(c.arguments, "INPUT...") }

func (c *command) errMissingArgument() error {
	if c.noInputs {
		return usagef("an argument is missing: quarry %s", c.usage())
	}
	return usagef("an argument is missing: quarry %s (an input of - is standard input)", c.usage())
}

func (c *command) build(env environment) *cobra.Command {
	built := &cobra.Command{
		Use:     c.usage(),
		GroupID: string(c.group),
		Short:   c.meaning,
		Long:    c.about + "\n\nMemory: " + c.memory,
		Example: "  " + strings.Join(c.examples, "\n  "),
	}
	r := newRun(c, env, built.Flags())
	work := c.define(r)
	r.defineCommonFlags()
	built.RunE = func(called *cobra.Command, args []string) error { return r.execute(called.Context(), args, work) }
	return built
}
