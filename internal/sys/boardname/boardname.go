// Package boardname is the one place that says what a board is called.
package boardname

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"jetlag/internal/sys/files"
	"jetlag/internal/sys/tomlfile"
	"jetlag/profiles"
)

const (
	// AgentConfig is the agent's default configuration, under the board's root. Its key "board" is a name.
	AgentConfig = "/etc/jetlag/agent.toml"
	// longest is what a hub takes, in bytes.
	longest = 100
)

// Of returns the name under which the board's agent last started, or else the one that it would start under.
// It is empty only if the host has no name either.
func Of(board profiles.Controller) string {
	name, isKept := kept(board)
	if !isKept {
		name = configured(board)
	}
	return cmp.Or(name, Host(board))
}

// Check refuses a name that a run file or a hub would not take.
func Check(name string) error {
	if len(name) > longest {
		return fmt.Errorf("give at most %d bytes", longest)
	}
	return nil
}

// Keep tells the other commands the name that the agent was given, which may come from a flag or from a file that they
// cannot know of. An empty one stands for the host's.
func Keep(board profiles.Controller, given string) error {
	if name, isKept := kept(board); isKept && name == given {
		return nil
	}
	return files.Replace(keptPath(board), []byte(given+"\n"))
}

// Host returns the board's host name. Under a root of its own that is taken from /etc, since a container that mounts
// the board's /proc still finds its own name there.
func Host(board profiles.Controller) string {
	if filepath.Clean(cmp.Or(board.Root, "/")) != "/" {
		for _, path := range []string{"etc/hostname", "proc/sys/kernel/hostname"} {
			if name := readHostname(filepath.Join(board.Root, path)); name != "" {
				return name
			}
		}
	}
	name, _ := os.Hostname() // All that takes a name takes an empty one too.
	return name
}

func keptPath(board profiles.Controller) string {
	return filepath.Join(cmp.Or(board.StateDir, profiles.DefaultStateDir), "board-name")
}

func kept(board profiles.Controller) (name string, isKept bool) {
	text, err := os.ReadFile(keptPath(board))
	return strings.TrimSuffix(string(text), "\n"), err == nil && len(text) <= longest+1
}

// readHostname returns the first line that is neither empty nor a comment, as hostname(5) has it.
func readHostname(path string) string {
	text, _ := os.ReadFile(path) // A file that cannot be read has no such line.
	for line := range strings.Lines(string(text)) {
		if name := strings.TrimSpace(line); name != "" && name[0] != '#' && len(name) <= longest {
			return name
		}
	}
	return ""
}

// configured leaves it to the agent to complain of a bad file.
func configured(board profiles.Controller) string {
	file, err := os.Open(filepath.Join(board.Root, AgentConfig))
	if err != nil {
		return ""
	}
	defer file.Close()
	values, _ := tomlfile.Format{Version: 1}.Read(file)
	if values["board"] == nil {
		return ""
	}
	return fmt.Sprintf("%.*s", longest, fmt.Sprint(values["board"]))
}
