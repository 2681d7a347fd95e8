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
	if err := writePages(dir, program, nil, "measure"); err != nil {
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
