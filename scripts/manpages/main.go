// Command manpages writes a man page for a program and for each of its commands. They are made of
// its --help, so the two cannot differ.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: manpages FOLDER PROGRAM SUMMARY")
	}
	if err := writePages(os.Args[1], os.Args[2], nil, os.Args[3]); err != nil {
		log.Fatal(err)
	}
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
	sectionOrder = []string{"SYNOPSIS", "DESCRIPTION", "ALIASES", "COMMANDS", "OPTIONS", "EXAMPLES"}
	roff         = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "µ", `\[u00B5]`)
)

// writePages writes the page of a command, and those of the commands beneath it.
func writePages(dir, program string, command []string, summary string) error {
	help, err := exec.Command(program, slices.Concat(command, []string{"--help"})...).Output()
	if err != nil {
		return fmt.Errorf("%s %s --help: %w", program, command, err)
	}
	name := strings.Join(append([]string{filepath.Base(program)}, command...), "-")
	var related []string
	if len(command) > 0 {
		related = append(related, filepath.Base(program))
	}
	sections := map[string]string{}
	title := "DESCRIPTION"
	for line := range strings.Lines(string(help)) {
		words := strings.Fields(line)
		switch {
		case flagHeading.MatchString(strings.TrimSpace(line)):
			title = "OPTIONS"
			sections[title] += ".SS " + roff.Replace(strings.Trim(line, ":\n")) + "\n.nf\n"
			continue
		case heading.MatchString(strings.TrimSpace(line)):
			// Any other heading is that of a group of commands.
			title = cmp.Or(titles[strings.TrimSpace(line)], "COMMANDS")
			continue
		case title == "DESCRIPTION":
			// Every line of it is kept.
		case !strings.HasPrefix(line, " ") || len(words) == 0:
			continue
		case title == "COMMANDS" && words[0] != "help" && words[0] != "completion":
			related = append(related, name+"-"+words[0])
			subcommand := slices.Concat(command, words[:1])
			if err := writePages(dir, program, subcommand, strings.Join(words[1:], " ")); err != nil {
				return err
			}
		}
		sections[title] += `\&` + roff.Replace(line)
	}
	page := format(name, summary, sections, related)
	return os.WriteFile(filepath.Join(dir, name+".1"), []byte(page), 0o644)
}

// format returns a page in roff. The sections are escaped already.
func format(name, summary string, sections map[string]string, related []string) string {
	page := fmt.Sprintf(".TH %s 1 \"\" jetlag\n.SH NAME\n%s \\- %s\n",
		roff.Replace(strings.ToUpper(name)), roff.Replace(name), roff.Replace(summary))
	for _, title := range sectionOrder {
		if text := sections[title]; text != "" {
			page += fmt.Sprintf(".SH %s\n.nf\n%s.fi\n", title, strings.TrimSuffix(text, "\\&\n"))
		}
	}
	if len(related) > 0 {
		page += ".SH SEE ALSO\n.ad l\n.nh\n" + roff.Replace(strings.Join(related, "(1), ")) + "(1)\n"
	}
	return page
}
