package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A command is a program, or one of the commands beneath it.
type command struct {
	// words are what a user types, beginning with the program's name.
	words    []string
	summary  string
	help     string
	children []*command
}

var (
	heading = regexp.MustCompile(`^[A-Z]\w+( \w+)?:$`)
	// flagHeading is one of several over a command's flags.
	flagHeading = regexp.MustCompile(`^[A-Z][\w' -]+ flags:$`)
	titles      = map[string]string{
		"Usage:":    "SYNOPSIS",
		"Flags:":    "OPTIONS",
		"Examples:": "EXAMPLES",
		"Aliases:":  "ALIASES",
	}
)

// sectionOf returns the section that a line of help begins, or "" if the line is no heading.
func sectionOf(line string) string {
	line = strings.TrimSpace(line)
	switch {
	case flagHeading.MatchString(line):
		return "OPTIONS"
	case heading.MatchString(line):
		// Any other heading is that of a group of commands.
		return cmp.Or(titles[line], "COMMANDS")
	}
	return ""
}

// readHelp returns the command with these arguments, and all the commands beneath it.
func readHelp(program string, args []string, summary string) (*command, error) {
	help, err := exec.Command(program, slices.Concat(args, []string{"--help"})...).Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s --help: %w", program, args, err)
	}
	c := &command{
		words:   append([]string{filepath.Base(program)}, args...),
		summary: summary,
		help:    string(help),
	}
	section := ""
	for line := range strings.Lines(c.help) {
		section = cmp.Or(sectionOf(line), section)
		words := strings.Fields(line)
		if section != "COMMANDS" || !isIndented(line) || words[0] == "help" || words[0] == "completion" {
			continue
		}
		child, err := readHelp(program, slices.Concat(args, words[:1]), strings.Join(words[1:], " "))
		if err != nil {
			return nil, err
		}
		c.children = append(c.children, child)
	}
	return c, nil
}

func isIndented(line string) bool {
	return strings.HasPrefix(line, " ") && strings.TrimSpace(line) != ""
}

// all returns the command, and then those beneath it, in the order of the help.
func (c *command) all() []*command {
	commands := []*command{c}
	for _, child := range c.children {
		commands = append(commands, child.all()...)
	}
	return commands
}

// slug names the command's man page, and is the anchor of its heading in Markdown.
func (c *command) slug() string { return strings.Join(c.words, "-") }
