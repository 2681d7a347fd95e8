// Package recipe writes the lines with which a service or a container gets jetlag's preload.
package recipe

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"jetlag/internal/link/agentsock"
	"jetlag/internal/measure/watch/preload"
)

// A Recipe has the two places that a program must reach.
type Recipe struct {
	Library string
	Socket  string // the agent's
}

// Find builds the library if there is none yet.
func Find() (Recipe, error) {
	socket, err := filepath.Abs(agentsock.Local().Path())
	if err != nil {
		return Recipe{}, err
	}
	library, err := preload.LastingLibrary()
	return Recipe{Library: library, Socket: socket}, err
}

func usualSocket() string { return agentsock.Link("").Path() }

// Systemd returns a drop-in for a unit.
func (r Recipe) Systemd() string {
	variables := []string{"LD_PRELOAD=" + r.Library}
	if r.Socket != usualSocket() {
		variables = append(variables, "JETLAG_AGENT="+r.Socket)
	}
	for i, variable := range variables {
		variables[i] = quoted(strings.ReplaceAll(variable, "%", "%%"))
	}
	return "[Service]\nEnvironment=" + strings.Join(variables, " ") + "\n"
}

// Compose returns the keys of a service. It mounts folders, since a mounted file would stay the old one after an
// upgrade. The agent's own socket stays outside, as that would let the container's root command the board.
func (r Recipe) Compose() string {
	mount := func(from, to string) string { return quoted(strings.ReplaceAll(from, "$", "$$") + ":" + to + ":ro") }
	const inside = "/opt/jetlag"
	return fmt.Sprintf("    environment:\n      LD_PRELOAD: %s\n    volumes:\n      - %s\n      - %s\n",
		filepath.Join(inside, filepath.Base(r.Library)),
		mount(filepath.Dir(r.Library), inside),
		mount(preload.PublicPath(r.Socket), preload.PublicPath(usualSocket())))
}

// quoted leaves a plain word as it is. Both systemd and YAML read Go's quotes.
func quoted(word string) string {
	if strings.ContainsAny(word, " \t\n\"'\\#") {
		return strconv.Quote(word)
	}
	return word
}
