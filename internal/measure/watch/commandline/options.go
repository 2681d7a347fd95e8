package commandline

import (
	"slices"
	"strings"
)

// options are those of a program that are known to leave the meaning of its operands as it is.
type options struct {
	switches string   // the letters of those that take no value
	valued   string   // the letters of those that take one
	long     []string // those with two dashes that take no value
}

var (
	pythonOptions = options{switches: pythonSwitches, valued: "WX"}
	shellOptions  = options{switches: "eflnuvx", long: []string{"--login", "--noprofile", "--norc"}}
	launchOptions = options{switches: "dna", long: []string{"--debug", "--noninteractive"}}
)

// A wrapper runs the command that follows its options and so many operands.
type wrapper struct {
	options
	operands int
}

var wrappers = map[string]wrapper{
	"chrt":    {options: options{switches: "frv"}, operands: 1},
	"env":     {options: options{switches: "iv", valued: "uC"}},
	"nice":    {options: options{valued: "n"}},
	"nohup":   {},
	"setsid":  {options: options{switches: "cfw"}},
	"stdbuf":  {options: options{valued: "eio"}},
	"taskset": {options: options{switches: "ac", long: []string{"--cpu-list"}}, operands: 1},
	"timeout": {options: options{switches: "v", valued: "ks", long: []string{"--foreground"}}, operands: 1},
}

// length returns how many words the option takes that begins with this word, or 0 if that is no known option.
func (o options) length(word string) int {
	if slices.Contains(o.long, word) {
		return 1
	}
	letters, isOption := strings.CutPrefix(word, "-")
	if !isOption || letters == "" {
		return 0
	}
	rest := strings.TrimLeft(letters, o.switches)
	switch {
	case rest == "":
		return 1
	case !strings.Contains(o.valued, rest[:1]):
		return 0
	case len(rest) == 1:
		return 2 // its value is the next word
	}
	return 1
}

// skip returns the place of the first word from the given one on that is no option. After an unknown option, nothing
// is certain, so it returns the end.
func (o options) skip(args []string, from int) int {
	for from < len(args) && strings.HasPrefix(args[from], "-") {
		words := o.length(args[from])
		if words == 0 {
			return len(args)
		}
		from += words
	}
	return from
}
