// Package cli is what the command lines of jetlag and jetlag-hub have in common.
package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/internal/sys/selfexec"

	"jetlag/internal/sys/termtext"
)

// Prepare gives a root command its version, its help and the warnings about flags, and leaves its errors to [Complain].
func Prepare(root *cobra.Command, topics ...Topic) {
	selfexec.ClaimErrorPipe()
	root.Version = Version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.PersistentPreRun = warnOfFlags
	root.SetUsageFunc(func(c *cobra.Command) error { return usage(c, topics) })
	root.AddCommand(versionCommand())
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		// pflag would quote the value.
		if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok && takesURL(bad.GetFlag()) {
			err = fmt.Errorf("--%s: %w", bad.GetFlag().Name, bad.Unwrap())
		}
		return fmt.Errorf("%w; see %s --help", err, c.CommandPath())
	})
}

func warnOfFlags(c *cobra.Command, _ []string) {
	_, args, _ := c.Root().Find(os.Args[1:]) // it has found this command before
	termtext.Standard().Warn(flagWarnings(c.Flags(), args)...)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(c *cobra.Command, _ []string) {
			fmt.Printf("%s %s, built with %s for %s\n", c.Root().Name(), Version(), runtime.Version(), runtime.GOARCH)
		},
	}
}

var userInURL = regexp.MustCompile(`://\S*@`)

// hideUser takes the password out of a URL that was put where none belongs.
func hideUser(text string) string { return userInURL.ReplaceAllString(text, "://...@") }

// Complain prints the error that ends a program, and reports it to a jetlag that has started this one.
func Complain(program string, err error) {
	message := termtext.Printable(hideUser(err.Error()))
	selfexec.ReportError(message)
	fmt.Fprintf(os.Stderr, "%s: %s\n", program, termtext.Message(message))
}

// Version is what Go derived from the checkout: a tag, or a date and a commit.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
