// Package dump carries runs across a login console. On the board it chooses runs and fits them into what may be
// printed; on the laptop it makes run files of a terminal's log. Package console has the format of the lines.
package dump

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"jetlag/internal/link/console"
	"jetlag/internal/link/console/excerpt"
	"jetlag/internal/sys/termtext"
)

// longestUnasked is the most bytes that are printed without a limit being given: two minutes at 115200 baud.
const longestUnasked = 1_382_400

// Options says what to print.
type Options struct {
	Subject
	Max     int64          // in bytes; zero if no limit is given
	MaxText string         // the limit as the user wrote it
	Lines   console.Ranges // nil is all
	Again   console.Pin    // if set, the earlier dump that is to be repeated
}

// Print writes the dump.
func Print(printer termtext.Printer, o Options) error {
	chosen, err := o.choose(o.Again)
	if err != nil {
		return err
	}
	// The id follows from the content, and only its length matters for fitting that.
	content, holds, err := o.fit(chosen.runs, len(chosen.preface), o.command(chosen, "000000"))
	if err != nil {
		return err
	}
	sheet, err := console.NewSheet(append(chosen.preface, content...))
	if err != nil {
		return err
	}
	if o.Again.ID != "" && o.Again.ID != sheet.ID {
		return fmt.Errorf("this is no longer dump %s: the command differs from the first, or the runs have lost "+
			"data since. Check the command, or leave out --again and --lines to print a new dump", o.Again.ID)
	}
	if o.Lines != nil && o.Again.ID == "" && len(chosen.pin.Batches) > 0 {
		printer.Warn("a run has no end, and may have grown: " +
			"if these lines have another id, give --again as the first dump said")
	}
	board := cmp.Or(chosen.board, "a board")
	return sheet.Print(printer.Out, board, holds+chosen.origin, o.command(chosen, sheet.ID), o.Lines)
}

// command returns what prints the dump of this id again.
func (o Options) command(chosen *choice, id string) console.Command {
	words := slices.Clone(chosen.args)
	if o.Max > 0 {
		words = append(words, "--max", o.MaxText)
	}
	pin := chosen.pin
	pin.ID = id
	return append(words, "--again", pin.String())
}

// fit returns what to print after a preface of so many bytes, and a few words on what that holds.
func (o Options) fit(runs []*excerpt.Run, preface int, again console.Command) ([]byte, string, error) {
	size := int64(preface)
	for _, r := range runs {
		size += r.Bytes
	}
	all := "1 run"
	if len(runs) > 1 {
		all = termtext.Count(int64(len(runs))) + " runs"
	}
	limit := o.Max
	if limit == 0 {
		limit = longestUnasked
	}
	if size <= console.MaxBytes && console.Printed(int(size), again) <= limit {
		content, err := excerpt.Whole(runs)
		return content, "all of " + all, err
	}
	if o.Max == 0 {
		return nil, "", fmt.Errorf("this would take long to print: "+
			"give --max 20k for the summary and the worst misses in 2s; %s", howToGetAll(size, again))
	}
	content, count, err := excerpt.Cut(runs, console.Room(o.Max, again)-preface)
	switch {
	case errors.Is(err, excerpt.ErrNoRoom):
		return nil, "", fmt.Errorf("%w into --max %s: give more, such as 20k", err, o.MaxText)
	case errors.Is(err, excerpt.ErrComparison):
		return nil, "", fmt.Errorf("%w: read it here with jetlag report; %s", err, howToGetAll(size, again))
	case len(runs) > 1:
		return content, fmt.Sprintf("excerpts of %d of the %s", count, all), err
	}
	return content, "an excerpt of 1 run", err
}

// howToGetAll advises on runs of so many bytes.
func howToGetAll(size int64, again console.Command) string {
	if size > console.MaxBytes {
		return fmt.Sprintf("all of it, %.1f MB, is more than a dump carries, and needs jetlag send or jetlag remote",
			float64(size)/1e6)
	}
	printed := console.Printed(int(size), again)
	return fmt.Sprintf("give --max %dk for all of it, which takes %v at 115200 baud",
		printed/1000+2, console.PrintTime(printed))
}
