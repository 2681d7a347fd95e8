// Package commandline finds the words of a command line that say what it runs: the program, and its script, module or
// launch file. Only those may be stored or shown, since any other may be a secret.
//
// It knows the syntax of some interpreters and launchers. At anything that it does not know, it stops.
package commandline

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"jetlag/internal/record"
)

// Input describes a command for a manifest, whole or by its outline. The hash is only of what is recorded, since one of
// the other arguments would let a reader try out passwords.
func Input(args []string, whole bool) record.Input {
	line := Outline(args)
	if whole {
		line = strings.Join(args, " ")
	}
	return record.Input{
		Format: "command",
		Name:   fmt.Sprintf("%.1000s", line),
		SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(line))),
	}
}

// Outline returns the words that say what a command runs, with "..." in place of the others.
func Outline(args []string) string {
	var words []string
	next := 0
	for _, i := range naming(args) {
		if i > next {
			words = append(words, "...")
		}
		words = append(words, args[i])
		next = i + 1
	}
	if next < len(args) {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}

// PythonScript returns the script or module that a command runs, if it is Python's.
func PythonScript(args []string) string {
	if len(args) == 0 || !pythonName.MatchString(path.Base(args[0])) {
		return ""
	}
	found := pythonTarget(args, 1)
	if len(found) == 0 {
		return ""
	}
	target := args[found[len(found)-1]]
	return target[len(moduleOption.FindString(target)):]
}

// naming returns the places of the words that say what a command runs, in order.
func naming(args []string) (places []int) {
	for at := 0; at < len(args); {
		places = append(places, at)
		name := path.Base(args[at])
		w, isWrapper := wrappers[name]
		if !isWrapper {
			return append(places, target(name, args, at+1)...)
		}
		at = w.skip(args, at+1) + w.operands
		for name == "env" && at < len(args) && strings.Contains(args[at], "=") && args[at][0] != '-' {
			at++
		}
		if operands(args, at, 1) == nil {
			break
		}
	}
	return places
}

// target returns the places of what an interpreter or a launcher runs. Its arguments begin at from.
func target(program string, args []string, from int) []int {
	switch {
	case pythonName.MatchString(program):
		return pythonTarget(args, from)
	case slices.Contains([]string{"sh", "bash", "dash", "zsh"}, program):
		return operands(args, shellOptions.skip(args, from), 1)
	case program == "rosrun":
		return operands(args, from, 2)
	case program == "roslaunch":
		return launchFile(args, from)
	case program == "ros2" && from < len(args) && args[from] == "run":
		return append([]int{from}, operands(args, from+1, 2)...)
	case program == "ros2" && from < len(args) && args[from] == "launch":
		return append([]int{from}, launchFile(args, launchOptions.skip(args, from+1))...)
	}
	return nil
}

// operands returns up to count places from the given one on. It stops at an option or a setting.
func operands(args []string, from, count int) (places []int) {
	for i := from; i < min(from+count, len(args)); i++ {
		if strings.HasPrefix(args[i], "-") || strings.HasPrefix(args[i], "+") || strings.Contains(args[i], "=") {
			break
		}
		places = append(places, i)
	}
	return places
}

// launchFile returns the places of a launch file's path, or of a package and a launch file in it.
func launchFile(args []string, from int) []int {
	if from < len(args) && strings.ContainsAny(args[from], "./") { // no package's name has these
		return operands(args, from, 1)
	}
	return operands(args, from, 2)
}

const pythonSwitches = "bBdEiIOPqRsSuvx"

var (
	pythonName = regexp.MustCompile(`^(python|pypy)[0-9.]*[dmt]?$`)
	// moduleOption may have switches before it, and the module after it, in the same word.
	moduleOption = regexp.MustCompile(`^-[` + pythonSwitches + `]*m`)
)

// pythonTarget returns the places of a script, or of -m and its module.
func pythonTarget(args []string, from int) []int {
	for from < len(args) && pythonOptions.length(args[from]) > 0 {
		from += pythonOptions.length(args[from])
	}
	if from >= len(args) || !moduleOption.MatchString(args[from]) {
		return operands(args, from, 1)
	}
	if moduleOption.FindString(args[from]) != args[from] {
		return []int{from}
	}
	return append([]int{from}, operands(args, from+1, 1)...)
}
