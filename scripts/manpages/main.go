// Command manpages writes the man pages of a program, or the manual's page of all flags. Both are made of the
// programs' --help, so none of the three can differ from another.
package main

import (
	"log"
	"os"
)

const usage = `usage: manpages FOLDER PROGRAM SUMMARY
       manpages -markdown FILE PROGRAM...`

func main() {
	log.SetFlags(0)
	var err error
	switch {
	case len(os.Args) >= 4 && os.Args[1] == "-markdown":
		err = writeMarkdown(os.Args[2], os.Args[3:])
	case len(os.Args) == 4:
		err = writePages(os.Args[1], os.Args[2], os.Args[3])
	default:
		log.Fatal(usage)
	}
	if err != nil {
		log.Fatal(err)
	}
}
