package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The help's headings of flags all end in "flags:", which is how scripts/manpages knows them.

const (
	helpWidth = 80
	// commonAnnotation has a command's common flags, in order.
	commonAnnotation = "common flags"
)

// A Topic gathers rarer flags under one heading, in any command that has them.
type Topic struct {
	Name  string
	Flags []string
}

// MarkCommon names the flags that a command's help gives first. The others then go by their [Topic].
// A command with few flags needs no call.
func MarkCommon(c *cobra.Command, names ...string) {
	c.Annotations = map[string]string{commonAnnotation: strings.Join(names, " ")}
}

// usage is like cobra's own, with the flags under headings.
func usage(c *cobra.Command, topics []Topic) error {
	var text strings.Builder
	text.WriteString("Usage:\n")
	if c.Runnable() {
		fmt.Fprintf(&text, "  %s\n", c.UseLine())
	}
	if c.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "  %s COMMAND\n", c.CommandPath())
	}
	if len(c.Aliases) > 0 {
		fmt.Fprintf(&text, "\nAliases:\n  %s\n", c.NameAndAliases())
	}
	if c.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", c.Example)
	}
	listCommands(&text, c)
	listFlags(&text, c, topics)
	if c.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\nFor more on one of them: %s COMMAND --help\n", c.CommandPath())
	}
	_, err := io.WriteString(c.OutOrStderr(), text.String())
	return err
}

func listCommands(text *strings.Builder, c *cobra.Command) {
	ungrouped := &cobra.Group{Title: "Commands:"}
	if len(c.Groups()) > 0 {
		ungrouped.Title = "Other commands:"
	}
	for _, group := range append(slices.Clone(c.Groups()), ungrouped) {
		heading := "\n" + group.Title + "\n"
		for _, sub := range c.Commands() {
			if sub.GroupID == group.ID && sub.IsAvailableCommand() {
				fmt.Fprintf(text, "%s  %-*s %s\n", heading, sub.NamePadding(), sub.Name(), sub.Short)
				heading = ""
			}
		}
	}
}

func listFlags(text *strings.Builder, c *cobra.Command, topics []Topic) {
	var unlisted []*pflag.Flag
	gather := func(flag *pflag.Flag) {
		if flag.Name != "help" { // The reader has found that one.
			unlisted = append(unlisted, flag)
		}
	}
	c.LocalFlags().VisitAll(gather)
	c.InheritedFlags().VisitAll(gather)

	list := func(heading string, names []string) {
		set := pflag.NewFlagSet(heading, pflag.ContinueOnError)
		set.SortFlags = false
		for _, name := range names {
			if i := slices.IndexFunc(unlisted, func(flag *pflag.Flag) bool { return flag.Name == name }); i >= 0 {
				set.AddFlag(unlisted[i])
				unlisted = slices.Delete(unlisted, i, i+1)
			}
		}
		if set.HasAvailableFlags() {
			fmt.Fprintf(text, "\n%s\n%s", heading, flagLines(set))
		}
	}
	rest := "Flags:"
	if common := strings.Fields(c.Annotations[commonAnnotation]); len(common) > 0 {
		list("Common flags:", common)
		for _, topic := range topics {
			list(topic.Name+" flags:", topic.Flags)
		}
		rest = "Other flags:"
	}
	var names []string
	for _, flag := range unlisted {
		names = append(names, flag.Name)
	}
	list(rest, names)
}

// flagLines gives each flag with its use, wrapped to a terminal's width.
func flagLines(set *pflag.FlagSet) string {
	const margin = "    " // pflag keeps this for a one-letter form
	lines := "\n" + set.FlagUsagesWrapped(helpWidth+len(margin))
	return strings.ReplaceAll(lines, "\n"+margin, "\n")[1:]
}
