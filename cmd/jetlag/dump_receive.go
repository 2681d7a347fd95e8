package main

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

// isLog tells a terminal's log from a link's URL.
func isLog(arg string) bool {
	if arg == "agent" {
		return false
	}
	_, err := os.Stat(arg)
	return err == nil || !strings.Contains(arg, ":")
}

// receiveLogs makes run files of the dumps in terminals' logs. It keeps all that it can, also when it fails.
func receiveLogs(paths []string, out string) error {
	var reader console.Reader
	var problems []error
	for _, path := range paths {
		if lines, err := readLog(&reader, path); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", path, err))
		} else if lines == 0 && len(paths) > 1 {
			warn(path + " has no line of a dump")
		}
	}
	if len(reader.Dumps()) == 0 && len(problems) == 0 {
		return fmt.Errorf("no line of a dump is in %s: turn the terminal's logging on, check its baud rate, and run jetlag dump on the board",
			strings.Join(paths, ", "))
	}
	for _, dump := range reader.Dumps() {
		content, whole := dump.Content()
		if err := storeDump(content, whole, out); err != nil {
			return errors.Join(append(problems, err)...)
		} else if !whole {
			problems = append(problems, askAgain(dump))
		}
	}
	return errors.Join(problems...)
}

func readLog(reader *console.Reader, path string) (lines int, err error) {
	if path == "-" {
		return reader.Read(os.Stdin)
	} else if info, err := os.Stat(path); err == nil && info.Mode()&(fs.ModeDevice|fs.ModeDir) != 0 {
		return 0, errors.New("it is no saved log: give a file, or for a serial port serial:PORT")
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, fmt.Errorf("%w: give a terminal's saved log, or a link such as serial:/dev/ttyUSB0", errors.Unwrap(err))
	}
	defer file.Close()
	return reader.Read(file)
}

// eachBatch passes over the holes in a dump's content.
func eachBatch(content []byte, visit func(*record.Batch, []byte) error) error {
	err := record.Each(record.NewScanner(bytes.NewReader(bytes.TrimLeft(content, "\x00"))), visit)
	if errors.Is(err, record.ErrNotRunFile) {
		return nil
	}
	return err
}

func storeDump(content []byte, whole bool, out string) error {
	var runs []string
	boards := map[string]string{}
	err := eachBatch(content, func(b *record.Batch, _ []byte) error {
		if _, known := boards[b.Run]; !known && record.IsRunID(b.Run) {
			runs = append(runs, b.Run)
			boards[b.Run] = ""
		}
		if m := b.Manifest; m != nil && excerpt.Is(m) {
			boards[b.Run] = "excerpt-" + m.Host.Name
		} else if m != nil {
			boards[b.Run] = m.Host.Name
		}
		return nil
	})
	if err != nil || len(runs) == 0 {
		return err
	}
	box, err := inbox.Open(out, func(inbox.Arrival) {})
	if err != nil {
		return err
	}
	err = eachBatch(content, func(b *record.Batch, data []byte) error {
		if err := box.Store(boards[b.Run], data); !link.IsRefusal(err) {
			return err
		}
		return nil
	})
	if err := errors.Join(err, box.Close()); err != nil {
		return err
	}
	verb := map[bool]string{true: "received", false: "kept a part in"}[whole]
	for _, run := range runs {
		fmt.Println(verb, termtext.Printable(filepath.Join(out, inbox.FileName(boards[run], run))))
	}
	return nil
}

// askAgain says how to finish a dump.
func askAgain(dump *console.Dump) error {
	found, total := dump.Lines()
	command := "the command at the end of the dump"
	wanted := dump.Wanted()
	if again := dump.Again(); again != nil {
		command = again.String()
	}
	if len(wanted) == 0 {
		return fmt.Errorf("dump %s is of no use as it is. On the board, run\n  %s\nand give jetlag receive the new log", dump.ID, command)
	}
	text := fmt.Sprintf("dump %s has %d of its %d lines, and needs %d more. On the board, run\n  %s --lines %s\nand give jetlag receive the old log and the new one",
		dump.ID, found, total, wanted.Count(), command, wanted)
	if len(wanted) > 10 {
		text += ". Without --lines there is less to type"
	}
	return errors.New(text)
}
