package preload

import (
	"slices"
	"strings"
)

// Env returns the environment for the program, made from the one that it would have had.
func (s *Child) Env(base []string) []string {
	env := environment(slices.Clone(base))
	env.take("JETLAG_WATCH")
	env.take("JETLAG_OFF")
	// A service may have a stand-in already, and two would record each call twice.
	isSeparator := func(r rune) bool { return r == ':' || r == ' ' }
	others := slices.DeleteFunc(strings.FieldsFunc(env.take("LD_PRELOAD"), isSeparator), IsLibrary)
	preloaded := strings.Join(others, ":")
	sanitizerOptions := env.take("ASAN_OPTIONS")
	added := []string{
		"JETLAG_WATCH=" + s.directory.path,
		// The last place is the one next to the driver, so the program's own libraries see calls first.
		"LD_PRELOAD=" + joinLists(preloaded, s.library),
		// This is for a sanitizer build with default options of its own, which hide those of the stand-in.
		"ASAN_OPTIONS=" + joinLists("verify_asan_link_order=0", sanitizerOptions),
	}
	for _, name := range []string{"NVTX_INJECTION64_PATH", "NVTX_INJECTION32_PATH"} {
		tool := env.take(name)
		if tool == "" || IsLibrary(tool) {
			tool = s.library
		} else {
			s.nvtxTakenBy = name
		}
		added = append(added, name+"="+tool)
	}
	return append(env, added...)
}

// environment is a list of NAME=VALUE.
type environment []string

// take removes a variable, and returns its value. As in os/exec, the last of several values counts.
func (e *environment) take(name string) (value string) {
	*e = slices.DeleteFunc(*e, func(variable string) bool {
		rest, found := strings.CutPrefix(variable, name+"=")
		if found {
			value = rest
		}
		return found
	})
	return value
}

// joinLists joins two lists that are separated by colons. Either may be empty.
func joinLists(first, second string) string { return strings.Trim(first+":"+second, ":") }
