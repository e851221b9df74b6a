package frame

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A Command describes a subcommand.
type Command struct {
	Name  string
	Group Group
	// Arguments is what follows the name in the usage line, if that is not "INPUT...".
	Arguments string
	// LeadingArguments is how many arguments come before the inputs, as grep's pattern does.
	LeadingArguments int
	// InputsOptional lets the command run without an input.
	InputsOptional bool
	// NoInputs is set for a command that reads no table, and so has no reading flags.
	NoInputs bool
	// Frugal is set where the peak memory matters more than a few percent of the time.
	Frugal bool
	// FailureStatus is the exit status of a failed run, if it is not 1.
	FailureStatus int

	Short  string // one line
	Long   string // what it does and what its columns are
	Memory string // what must fit in memory
	// Examples are command lines that run in turn from a checkout, and are run by the tests.
	Examples []string

	// Define declares the command's own flags, and returns its work.
	Define func(r *Run) func(context.Context) error
}

// A Group is a heading in the list of commands.
type Group string

// The groups, in the order of the help.
const (
	GroupPatterns   Group = "Find patterns in relations"
	GroupClustering Group = "Cluster rows"
	GroupStructure  Group = "Find components and topics"
	GroupLearning   Group = "Classify and predict"
	GroupGraphs     Group = "Mine graphs"
	GroupText       Group = "Count and search text"
	GroupTools      Group = "Look at data and make it"
)

var groups = []Group{GroupPatterns, GroupClustering, GroupStructure, GroupLearning, GroupGraphs, GroupText, GroupTools}

var commands []*Command

// Register adds a command, to the help and to the conformance suite too.
func Register(c Command) {
	commands = append(commands, &c)
	slices.SortFunc(commands, func(a, b *Command) int { return strings.Compare(a.Name, b.Name) })
}

func (c *Command) usage() string { return c.Name + " " + cmp.Or(c.Arguments, "INPUT...") }

// ErrMissingArgument returns the usage error for too few arguments.
func (c *Command) ErrMissingArgument() error {
	if c.NoInputs {
		return Usagef("an argument is missing: quarry %s", c.usage())
	}
	return Usagef("an argument is missing: quarry %s (an input of - is standard input)", c.usage())
}

func (c *Command) build(env Environment) *cobra.Command {
	built := &cobra.Command{
		Use:     c.usage(),
		GroupID: string(c.Group),
		Short:   c.Short,
		Long:    c.Long + "\n\nMemory: " + c.Memory,
		Example: "  " + strings.Join(c.Examples, "\n  "),
	}
	r := newRun(c, env, built.Flags())
	work := c.Define(r)
	r.defineCommonFlags()
	built.RunE = func(called *cobra.Command, args []string) error { return r.execute(called.Context(), args, work) }
	return built
}

// Commands returns the registered commands, sorted by name.
func Commands() []*Command { return slices.Clone(commands) }

// Flags returns a new set of the command's flags, with the common ones.
func (c *Command) Flags() *pflag.FlagSet { return c.build(Environment{}).Flags() }
