package report

import (
	"errors"
	"io"

	"jetlag/internal/record"
	"jetlag/internal/report/budgetdraft"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

var errNoDraft = errors.New("a budgets file is drafted from a watched program: give a file of jetlag watch")

// DraftBudgets prints a budgets file for the program that the run watched.
func (f File) DraftBudgets(printer termtext.Printer) error {
	s, err := f.summarize(errNoDraft)
	if err != nil {
		return err
	}
	if s.Kind != record.WatchRun {
		return errNoDraft
	}
	draft, err := budgetdraft.Draft(s)
	if err != nil {
		return err
	}
	printer.Warn(wording.RunCaveats(s)...)
	_, err = io.WriteString(printer.Out, draft)
	return err
}
