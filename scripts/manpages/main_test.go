package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPageKeepsTheHeadingsOfTheFlags(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "tool")
	const script = `#!/bin/sh
cat <<END
It measures.

Usage:
  tool [flags]

Common flags:
  --for TIME   run this long

Built-in pipeline flags:
  --cpu N   pin the loop
            to core N
END
`
	if err := os.WriteFile(program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := writePages(dir, program, "measure"); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(program + ".1")
	const want = `.SH OPTIONS
.nf
.SS Common flags
.nf
\&  \-\-for TIME   run this long
.SS Built\-in pipeline flags
.nf
\&  \-\-cpu N   pin the loop
\&            to core N
.fi
`
	if err != nil || !strings.HasSuffix(string(page), want) {
		t.Errorf("%v:\n%s", err, page)
	}
}

func TestTheMarkdownHasTheHelpOfEveryCommand(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "tool")
	const script = `#!/bin/sh
case "$*" in
--help) printf 'Commands:\n  clocks  Set the clocks\n  completion  Complete\n\nFlags:\n  --version\n' ;;
'clocks --help') printf 'Commands:\n  show  Show them\n' ;;
'clocks show --help') printf 'Flags:\n  --json\n' ;;
*) exit 1 ;;
esac
`
	if err := os.WriteFile(program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := writeMarkdown(program+".md", []string{program}); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(program + ".md")
	for _, want := range []string{
		"| [tool clocks](#tool-clocks) | Set the clocks |\n| [tool clocks show](#tool-clocks-show) | Show them |\n\n",
		"## tool clocks show\n\n```text\nFlags:\n  --json\n```\n",
	} {
		if err != nil || !strings.Contains(string(page), want) {
			t.Errorf("%v: %q is not in\n%s", err, want, page)
		}
	}
}
