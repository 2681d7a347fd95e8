package dump

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"jetlag/internal/link"
	"jetlag/internal/link/console"
	"jetlag/internal/link/inbox"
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
	logs := readLogs(printer, paths)
	for _, r := range logs.Runs {
		if err := store(r, out); err != nil {
			return errors.Join(logs.Lacks, err)
		}
		verb := "received"
		if !r.arrived {
			verb = "kept a part in"
		}
		fmt.Fprintln(printer.Out, verb, termtext.Line(filepath.Join(out, r.FileName())))
	}
	sayWhatToOpen(printer, logs.toRead(), out)
	return logs.Lacks
}

func store(r *Run, out string) error {
	box, err := inbox.Open(out, func(inbox.Arrival) {})
	if err != nil {
		return err
	}
	for _, data := range r.inOrder() {
		if err := box.Store(r.sender(), data); err != nil && !link.IsRefusal(err) {
			return errors.Join(err, box.Close())
		}
	}
	return box.Close()
}

// sayWhatToOpen gives the commands that read the first few files.
func sayWhatToOpen(printer termtext.Printer, runs []*Run, out string) {
	const most = 3
	lead := "Open first"
	for _, r := range runs[:min(len(runs), most)] {
		command := "why"
		if kind := r.manifest.Kind(); r.isSensors() || kind.Compares() {
			command = "report"
		}
		path := console.ShellWord(filepath.Join(out, r.FileName()))
		printer.Say(fmt.Sprintf("%s (%s):\njetlag %s %s", lead, r, command, path))
		lead = "Then"
	}
}
