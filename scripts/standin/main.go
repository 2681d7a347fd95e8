// Command standin builds the library that jetlag watch preloads, for a package.
package main

import (
	"log"
	"os"

	"jetlag/internal/measure/watch/preload"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: standin FILE COMPILER [FLAG...]")
	}
	if err := preload.Build(os.Args[2], os.Args[1], os.Args[3:]...); err != nil {
		log.Fatal(err)
	}
}
