package dump

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"jetlag/internal/link/console"
	"jetlag/internal/sys/termtext"
)

// turnLoggingOn is for one who has never done that.
const turnLoggingOn = "turn the terminal's logging on (PuTTY: Change Settings, Logging, All session output; " +
	"minicom: Ctrl-A L)"

// Logs is what some terminals' logs hold.
type Logs struct {
	// Runs has those of each dump, in the order of the logs. A run that was dumped twice is there twice.
	Runs []*Run
	// Lacks says what could not be read, and how to get it. It is nil if all has arrived.
	Lacks error
}

// readLogs takes - for standard input. It returns all that it can read.
func readLogs(printer termtext.Printer, paths []string) Logs {
	var reader console.Reader
	var problems []error
	var empty []string
	for _, path := range paths {
		lines, err := readLog(&reader, path)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", path, err))
		} else if lines == 0 {
			empty = append(empty, path)
		}
	}
	spoiled := reader.Spoiled()
	if len(spoiled) == 0 && len(reader.Dumps()) == 0 && len(problems) == 0 {
		return Logs{Lacks: noDumpError(strings.Join(paths, ", "))}
	}
	if len(spoiled) == 0 {
		for _, path := range empty {
			printer.Warn(path + " has no line of a dump")
		}
	}
	var logs Logs
	for place, dump := range reader.Dumps() {
		content, whole := dump.Content()
		runs, err := runsOf(content, place, whole)
		logs.Runs = append(logs.Runs, runs...)
		problems = append(problems, err)
		isThis := func(s console.Spoiled) bool { return s.ID == dump.ID }
		switch at := slices.IndexFunc(spoiled, isThis); {
		case whole:
		case at >= 0 && spoiled[at].CutAt > 0:
			problems = append(problems, fmt.Errorf("%w.\nSo far, %w", explainSpoiled(spoiled[at]), askAgain(dump)))
		default:
			problems = append(problems, askAgain(dump))
		}
		spoiled = slices.DeleteFunc(spoiled, isThis)
	}
	// Of these, not one line could be read. Beside a whole dump, that is most likely a first try that was repeated.
	hasWhole := slices.ContainsFunc(logs.Runs, func(r *Run) bool { return r.arrived })
	for _, s := range spoiled {
		if hasWhole {
			printer.Warn(explainSpoiled(s).Error() + ", unless that has been done")
		} else {
			problems = append(problems, explainSpoiled(s))
		}
	}
	logs.Lacks = errors.Join(problems...)
	return logs
}

// A noDumpError names logs that have no trace of a dump.
type noDumpError string

func (paths noDumpError) Error() string {
	return fmt.Sprintf("no line of a dump is in %s: %s, check its baud rate, and run jetlag dump on the board",
		string(paths), turnLoggingOn)
}

func readLog(reader *console.Reader, path string) (lines int, err error) {
	if path == "-" {
		return reader.Read(os.Stdin)
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&(fs.ModeDevice|fs.ModeDir) != 0 {
		return 0, errors.New("it is no saved log: give a file, or for a serial port serial:PORT")
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, fmt.Errorf("%w: give a terminal's saved log, or a link such as serial:/dev/ttyUSB0",
			errors.Unwrap(err))
	}
	defer file.Close()
	return reader.Read(file)
}

func explainSpoiled(s console.Spoiled) error {
	if s.CutAt == 0 {
		return fmt.Errorf("%d lines of dump %s were changed on the way.\n"+
			"Give the log as the terminal saved it; or else check the cable and the baud rate,\n"+
			"and run jetlag dump again", s.Lines, s.ID)
	}
	return fmt.Errorf("%d lines of dump %s are cut short, to %d of their %d characters,\n"+
		"as in text that is copied from too narrow a window. Widen the window, or turn\n"+
		"on line wrap (minicom: Ctrl-A W), or better save a log (PuTTY: Change\n"+
		"Settings, Logging; minicom: Ctrl-A L). Then run jetlag dump again",
		s.Lines, s.ID, s.CutAt, console.LineWidth)
}

// askAgain says how to finish a dump.
func askAgain(dump *console.Dump) error {
	found, total := dump.Lines()
	wanted := dump.Wanted()
	command := "the command at the end of the dump"
	if again := dump.Again(); again != nil {
		command = again.String()
	}
	if len(wanted) == 0 {
		return fmt.Errorf("dump %s is of no use as it is. On the board, run\n  %s\nand give jetlag receive the new log",
			dump.ID, command)
	}
	text := fmt.Sprintf("dump %s has %d of its %d lines, and needs %d more. ", dump.ID, found, total, wanted.Count())
	text += fmt.Sprintf("On the board, run\n  %s --lines %s\n", command, wanted)
	text += "and give jetlag receive the old log and the new one"
	if len(wanted) > 10 {
		text += ". Without --lines there is less to type"
	}
	return errors.New(text)
}
