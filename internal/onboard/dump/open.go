package dump

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Open reads a file that was given in the place of a run file. It returns nil unless that is a plain file in which no
// batch is found, and which may therefore be a terminal's log.
func Open(printer termtext.Printer, path string) (*Logs, error) {
	if !lacksBatches(path) {
		return nil, nil
	}
	logs := readLogs(printer, []string{path})
	if _, isNoLog := errors.AsType[noDumpError](logs.Lacks); isNoLog {
		return nil, fmt.Errorf("%s: %w. Nor is it a terminal's log with a line of jetlag dump: "+
			"give a file that jetlag run --out wrote",
			path, record.ErrNotRunFile)
	}
	if len(logs.Runs) == 0 {
		return nil, errors.Join(fmt.Errorf("%s is a terminal's log, and no run in it can be read", path), logs.Lacks)
	}
	return &logs, nil
}

func lacksBatches(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false // Whoever reads it as a run file will say why.
	}
	defer file.Close()
	_, err = record.NewScanner(file).Next()
	return errors.Is(err, record.ErrNotRunFile)
}

// Choose returns the runs whose ids begin with id, on the board or as excerpts, in the order in which they are best
// read. Unless several are wanted it returns one, and beside a run with frames the board's sensors then do not count.
// It never picks one of several with frames, since that one might pass where another fails.
func (l Logs) Choose(id string, several bool) ([]*Run, error) {
	all := l.toRead()
	id = strings.ToLower(id)
	isOther := func(r *Run) bool { return !strings.HasPrefix(r.origin(), id) && !strings.HasPrefix(r.ID, id) }
	runs := slices.DeleteFunc(slices.Clone(all), isOther)
	measured := slices.DeleteFunc(slices.Clone(runs), (*Run).isSensors)
	switch {
	case len(runs) == 0:
		return nil, fmt.Errorf("the log has no run %q, but these:%s", id, list(all))
	case several || len(runs) == 1:
		return runs, nil
	case len(measured) == 1:
		return measured, nil
	}
	return nil, fmt.Errorf("the log has %d runs, and this takes one:%s\n"+
		"Give report or why --run and its id, or make files of all with jetlag receive", len(runs), list(runs))
}

func list(runs []*Run) (lines string) {
	for _, r := range runs {
		lines += "\n" + r.String()
	}
	return lines
}
