package doctor

import (
	"fmt"
	"os"
	"slices"
)

// These are subjects of a dump, as its flags.
const (
	lastBoot = "--boot -1"
	thisBoot = "--boot 0"
)

const fixFrames = "See the next steps."

func isOfLastBoot(code int) bool { return code/10 == 4 }

func isOfFrames(code int) bool { return code >= 69 && code <= 79 }

// next returns the steps that bring the record behind the findings to someone who can read it, if there is such a one.
func (r *Report) next() []string {
	has := func(is func(code int) bool) bool {
		return slices.ContainsFunc(r.Findings, func(f Finding) bool { return is(f.Code) })
	}
	var subjects []string
	if has(isOfLastBoot) {
		subjects = append(subjects, lastBoot)
	}
	if has(isOfFrames) && r.Recorded.Frames != nil {
		f := r.Recorded.Frames
		isTaken := len(subjects) > 0 && f.Boot == r.Recorded.LastBoot.Boot
		if !isTaken && f.JudgedBy == "" {
			subjects = append(subjects, fmt.Sprintf("--run %.8s", f.Run))
		}
	}
	// Who needed sudo to read the spool now will need it again.
	sudo := ""
	if os.Getenv("SUDO_USER") != "" {
		sudo = "sudo "
	}
	return steps(sudo, subjects)
}

// steps returns sentences that each fit a row. A command ends its row, so that no full stop is typed with it.
func steps(sudo string, subjects []string) []string {
	if len(subjects) == 0 {
		return nil
	}
	all := []string{"Turn on logging in your terminal (PuTTY: Change Settings, Logging)"}
	if slices.Contains(subjects, lastBoot) {
		all = append(all, fmt.Sprintf("On the board, for a first look: %sjetlag why %s", sudo, lastBoot))
	}
	for _, subject := range subjects {
		all = append(all, fmt.Sprintf("On the board: %sjetlag dump %s --max 20k", sudo, subject))
	}
	return append(all,
		"On a Linux PC, with that log: jetlag receive putty.log --out runs",
		"Open the file that it names first, or all: jetlag why putty.log")
}

func stepRows(steps []string) (lines []string) {
	label := "next"
	for i, step := range steps {
		lines = append(lines, fact{fmt.Sprintf("%d. %s", i+1, step)}.row(label))
		label = ""
	}
	return lines
}
