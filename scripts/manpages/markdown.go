package main

import (
	"fmt"
	"os"
	"strings"
)

const introduction = `# Commands and flags

This page has the help of every command, as ` + "`--help`" + ` prints it.
The packages install the same text as man pages.

<!-- "make generate" writes this page. To change it, change the help in cmd. -->

| command | what it does |
|---|---|
`

// writeMarkdown writes one page with a table of the programs' commands, and then the help of each.
func writeMarkdown(path string, programs []string) error {
	table, helps := "", ""
	for _, program := range programs {
		root, err := readHelp(program, nil, "Its own flags, its commands and its exit codes")
		if err != nil {
			return err
		}
		for _, c := range root.all() {
			name := strings.Join(c.words, " ")
			table += fmt.Sprintf("| [%s](#%s) | %s |\n", name, c.slug(), c.summary)
			helps += fmt.Sprintf("\n## %s\n\n```text\n%s```\n", name, c.help)
		}
	}
	return os.WriteFile(path, []byte(introduction+table+helps), 0o644)
}
