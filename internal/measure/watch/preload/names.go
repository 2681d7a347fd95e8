package preload

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"jetlag/internal/measure/watch/calls"
)

// printable returns a C string as text that is safe to show on a terminal.
func printable(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || r == unicode.ReplacementChar {
			return '?'
		}
		return r
	}, string(text))
}

func (id identity) thread() *calls.Thread {
	var args []string
	for arg := range bytes.SplitSeq(bytes.TrimRight(id.command[:], "\x00"), []byte{0}) {
		args = append(args, printable(arg))
	}
	name := printable(id.threadName[:])
	return &calls.Thread{PID: int(id.pid), TID: int(id.tid), Process: cmp.Or(processName(args), name), Name: name}
}

// processName returns the name of a ROS node, a Python script or module, or else the program.
func processName(args []string) string {
	for _, arg := range args {
		if key, name, _ := strings.Cut(arg, ":="); (key == "__node" || key == "__name") && name != "" {
			return name
		}
	}
	if args[0] == "" {
		return ""
	}
	program := path.Base(args[0])
	if !strings.HasPrefix(program, "python") {
		return program
	}
	for i := 1; i < len(args) && args[i] != "-c" && args[i] != "-"; i++ {
		if slices.Contains([]string{"-W", "-X"}, args[i]) {
			i++
		} else if args[i] != "" && args[i][0] != '-' {
			return path.Base(args[i])
		}
	}
	return program
}

// kernelName returns a mangled C++ function's qualified name, without template or function
// arguments. Other names stay as they are.
func kernelName(symbol string) string {
	rest, mangled := strings.CutPrefix(symbol, "_Z")
	if !mangled {
		return symbol
	}
	rest, nested := strings.CutPrefix(rest, "N")
	var parts []string
	for more := true; more; more = nested {
		rest = strings.TrimPrefix(rest, "L") // a static function
		length := 0
		for rest != "" && rest[0] >= '0' && rest[0] <= '9' && length < len(symbol) {
			length = length*10 + int(rest[0]-'0')
			rest = rest[1:]
		}
		if length == 0 || length > len(rest) {
			break
		}
		// The compiler makes up names for anonymous namespaces, and for the file of a static kernel.
		if part := rest[:length]; !strings.HasPrefix(part, "_GLOBAL__N") && !strings.HasPrefix(part, "_INTERNAL") {
			parts = append(parts, part)
		}
		rest = rest[length:]
	}
	return cmp.Or(strings.Join(parts, "::"), symbol)
}
