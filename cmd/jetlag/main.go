// Command jetlag tells whether a GPU pipeline holds its frame budget.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/measure/watch/notify"
	"jetlag/internal/measure/watch/program"
	"jetlag/internal/onboard/doctor"
	"jetlag/internal/sys/exitcode"
	"jetlag/profiles"
)

func main() {
	// jetlag starts copies of itself for these jobs. In such a copy, the call does not return.
	worker.Main()
	profiles.GuardMain()
	doctor.DriverMain()
	notify.ProxyMain()
	program.GuardMain()

	root := &cobra.Command{
		Use:   "jetlag",
		Short: "Tell whether a GPU pipeline holds its frame budget",
		Long: `jetlag tells whether a GPU pipeline holds its frame budget.

Exit codes: 0 done, 1 budget failed, 2 error, 3 inconclusive.
Codes 1 and 3 occur only with --max-miss, a max_miss in a budgets file, or
compare's --fail-on.`,
		Example: `  jetlag watch --budget 25ms --out robot.jetlag -- ./robot
  jetlag why robot.jetlag
  jetlag run --budget 500us
  jetlag doctor`,
	}
	cli.Prepare(root, flagTopics...)
	cobra.EnableCommandSorting = false
	addGroup(root, "Measuring", watchCommand(), runCommand(), probeCommand(), sweepCommand())
	addGroup(root, "Reading", reportCommand(), whyCommand(), compareCommand(), budgetsCommand(), eventsCommand())
	addGroup(root, "This board",
		topCommand(), doctorCommand(), clocksCommand(), selftestCommand(), agentCommand(), preloadCommand())
	addGroup(root, "Moving runs", sendCommand(), receiveCommand(), remoteCommand(), dumpCommand())

	err := execute(root)
	if status, ok := errors.AsType[exitcode.Status](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		cli.Complain("jetlag", err)
		os.Exit(int(exitcode.Error))
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, c := range commands {
		c.GroupID = title
	}
	root.AddCommand(commands...)
}

// oneFile accepts exactly one argument.
func oneFile(c *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one file: %s", c.UseLine())
	}
	return nil
}
