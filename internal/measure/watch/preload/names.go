package preload

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/commandline"
)

// printable returns a C string as a name that can be stored and shown. Unlike termtext.Printable, it lets no line
// feed through, and never makes the text longer.
func printable(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || r == unicode.ReplacementChar {
			return '?'
		}
		return r
	}, string(text))
}

// functionName takes the suffix off a function of the driver, and the marks of a variant off one of the C library.
func functionName(symbol string) string {
	if strings.HasPrefix(symbol, "cu") {
		name, _, _ := strings.Cut(symbol, "_")
		return name
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(symbol, "__"), "_chk"), "64")
}

func (id *identity) describe() *calls.Process {
	command := bytes.TrimRight(id.command[:], "\x00")
	var args []string
	for arg := range bytes.SplitSeq(command, []byte{0}) {
		args = append(args, printable(arg))
	}
	program := printable(id.program[:])
	p := &calls.Process{
		Name:      cmp.Or(processName(args), path.Base(program)),
		Folder:    path.Dir(program),
		Arguments: string(command),
	}
	if script := commandline.PythonScript(args); path.IsAbs(script) {
		p.Folder = path.Dir(script)
	} else if script != "" {
		p.Folder = path.Join(printable(id.folder[:]), path.Dir(script))
	}
	return p
}

// processName returns the name of a ROS node, a Python script or module, or else the program.
func processName(args []string) string {
	for _, arg := range args {
		if key, name, _ := strings.Cut(arg, ":="); (key == "__node" || key == "__name") && name != "" {
			return name
		}
	}
	if script := commandline.PythonScript(args); script != "" {
		return path.Base(script)
	}
	// A process that has set its own title may have all its arguments in the first word.
	if args[0] == "" || strings.Contains(args[0], " ") {
		return ""
	}
	return path.Base(args[0])
}

// kernelName returns a mangled C++ function's qualified name, without template or function
// arguments. Other names stay as they are.
func kernelName(symbol string) string {
	if !strings.HasPrefix(symbol, "_Z") {
		return symbol
	}
	if name := qualifiedName(symbol); name != "" {
		return name
	}
	// The stand-in keeps only the start of a symbol, which often ends within the template arguments. Those begin
	// at one of the letters I. A nested name that is cut off there lacks only its closing E.
	closing := ""
	if strings.HasPrefix(symbol, "_ZN") {
		closing = "E"
	}
	for i, letter := range symbol {
		if letter != 'I' {
			continue
		}
		if name := qualifiedName(symbol[:i] + closing); name != "" {
			return name
		}
	}
	return symbol
}

var demangleOptions = []demangle.Option{
	demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams, demangle.NoABITags, demangle.NoRust,
	demangle.MaxLength(8), // 256 bytes
}

// mostConversions bounds the work of parsing, which MaxLength does not. The demangler backtracks at a conversion
// operator, spelt "cv", so each one that is nested in another doubles its time.
const mostConversions = 8

// qualifiedName demangles a symbol. It returns "" if it cannot.
func qualifiedName(symbol string) string {
	if strings.Count(symbol, "cv") > mostConversions {
		return ""
	}
	name, err := demangle.ToString(symbol, demangleOptions...)
	if err != nil {
		return ""
	}
	// The compiler makes up names for anonymous namespaces, and for the file of a static kernel.
	parts := slices.DeleteFunc(strings.Split(name, "::"), func(part string) bool {
		return part == "(anonymous namespace)" || strings.HasPrefix(part, "_INTERNAL")
	})
	// A wrong length in the symbol may have cut a character in two.
	return printable([]byte(strings.Join(parts, "::")))
}
