package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"jetlag/internal/link"
	"jetlag/internal/link/console"
	"jetlag/internal/link/console/excerpt"
	"jetlag/internal/link/inbox"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// IsLog tells the path of a terminal's log from a link's URL.
func IsLog(arg string) bool {
	if arg == "agent" {
		return false
	}
	_, err := os.Stat(arg)
	return err == nil || !strings.Contains(arg, ":")
}

// Receive makes run files in the folder out of the dumps in terminals' logs, where - is standard input.
// It keeps all that it can, also when it fails.
func Receive(printer termtext.Printer, paths []string, out string) error {
	var reader console.Reader
	var problems []error
	for _, path := range paths {
		lines, err := readLog(&reader, path)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", path, err))
		} else if lines == 0 && len(paths) > 1 {
			printer.Warn(path + " has no line of a dump")
		}
	}
	if len(reader.Dumps()) == 0 && len(problems) == 0 {
		return fmt.Errorf("no line of a dump is in %s: turn the terminal's logging on, check its baud rate, "+
			"and run jetlag dump on the board", strings.Join(paths, ", "))
	}
	for _, dump := range reader.Dumps() {
		content, whole := dump.Content()
		written, err := store(content, out)
		if err != nil {
			return errors.Join(append(problems, err)...)
		}
		verb := "received"
		if !whole {
			verb = "kept a part in"
			problems = append(problems, askAgain(dump))
		}
		for _, path := range written {
			fmt.Fprintln(printer.Out, verb, termtext.Line(path))
		}
	}
	return errors.Join(problems...)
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

// store puts the batches of a dump into run files, and returns their paths.
func store(content []byte, out string) (paths []string, _ error) {
	runs, boards, err := findRuns(content)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	box, err := inbox.Open(out, func(inbox.Arrival) {})
	if err != nil {
		return nil, err
	}
	err = eachBatch(content, func(b *record.Batch, data []byte) error {
		if err := box.Store(boards[b.Run], data); !link.IsRefusal(err) {
			return err
		}
		return nil
	})
	if err := errors.Join(err, box.Close()); err != nil {
		return nil, err
	}
	for _, run := range runs {
		paths = append(paths, filepath.Join(out, inbox.FileName(boards[run], run)))
	}
	return paths, nil
}

// findRuns returns the ids of a dump's runs in order, and for each the board after which its file is named.
// An excerpt's file has another name, so that it is never mixed with the whole run.
func findRuns(content []byte) (runs []string, boards map[string]string, _ error) {
	boards = map[string]string{}
	err := eachBatch(content, func(b *record.Batch, _ []byte) error {
		if _, known := boards[b.Run]; !known && record.IsRunID(b.Run) {
			runs = append(runs, b.Run)
			boards[b.Run] = ""
		}
		switch m := b.Manifest; {
		case m == nil:
		case excerpt.Is(m):
			boards[b.Run] = "excerpt-" + m.Host.Name
		default:
			boards[b.Run] = m.Host.Name
		}
		return nil
	})
	return runs, boards, err
}

// eachBatch passes over the holes in a dump's content, which are zeros.
func eachBatch(content []byte, visit func(*record.Batch, []byte) error) error {
	err := record.Each(record.NewScanner(bytes.NewReader(bytes.TrimLeft(content, "\x00"))), visit)
	if errors.Is(err, record.ErrNotRunFile) {
		return nil
	}
	return err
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
