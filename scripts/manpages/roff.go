package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var (
	sectionOrder = []string{"SYNOPSIS", "DESCRIPTION", "ALIASES", "COMMANDS", "OPTIONS", "EXAMPLES"}
	roff         = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "µ", `\[u00B5]`)
)

// writePages writes a man page for a program, and one for each of its commands.
func writePages(dir, program, summary string) error {
	root, err := readHelp(program, nil, summary)
	if err != nil {
		return err
	}
	for _, c := range root.all() {
		var related []string
		if c != root {
			related = append(related, root.slug())
		}
		for _, child := range c.children {
			related = append(related, child.slug())
		}
		page := format(c.slug(), c.summary, sectionsOf(c.help), related)
		if err := os.WriteFile(filepath.Join(dir, c.slug()+".1"), []byte(page), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// sectionsOf sorts the lines of a help into the sections of a man page, and escapes them.
func sectionsOf(help string) map[string]string {
	sections := map[string]string{}
	title := "DESCRIPTION"
	for line := range strings.Lines(help) {
		title = cmp.Or(sectionOf(line), title)
		switch {
		case flagHeading.MatchString(strings.TrimSpace(line)):
			sections[title] += ".SS " + roff.Replace(strings.Trim(line, ":\n")) + "\n.nf\n"
		case title == "DESCRIPTION" || isIndented(line):
			sections[title] += `\&` + roff.Replace(line)
		}
	}
	return sections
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
