package main

import (
	"github.com/spf13/cobra"

	"jetlag/internal/report"
	"jetlag/internal/sys/termtext"
)

func budgetsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "budgets FILE",
		Short: "Draft a budgets file from a watched run",
		Long: `Print a budgets file with the pipelines and the main chains of a watched run.
Each budget is a round step above the slowest time that was seen. Put your own
requirements in their place, and give the file to --budgets.`,
		Example: `  jetlag budgets run.jetlag > robot.toml
  jetlag report run.jetlag --budgets robot.toml
  jetlag watch --budgets robot.toml -- ros2 launch bot all.py`,
		Args: oneFile,
		RunE: func(_ *cobra.Command, args []string) error {
			draft := func(f report.File) error { return f.DraftBudgets(termtext.Standard()) }
			return logFlags{}.show(report.File{Path: args[0]}, draft)
		},
	}
}
