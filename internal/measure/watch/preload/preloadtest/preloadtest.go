// Package preloadtest builds a permissive fake driver, and a program that calls it as a script says.
// The program aborts if a call's arguments, result or errno are changed on their way.
//
// A script's statements end with a newline or ";". Words are separated by spaces, and times are in µs.
//
//	cuXxx ARGUMENTS OPTIONS    a driver function from functions.txt, by its exported name
//	nvtxXxx ARGUMENTS OPTIONS  an NVTX function
//	repeat N { … }
//	thread { … }, join         a process joins its threads before it ends
//	fork { … }, wait           the child ends with the block
//	exec { … }
//	sleep T, spin T            host code
//	block HOW T                waits for T in a function of the C library; c/block.c has the ways
//	realtime, done STREAM      the GPU takes real time from then on; prints when a stream's work ends, in ns
//	touch T, write T           page faults, or synchronous writes to the file "written"
//	tick T                     sleeps until T after the thread's last tick was due
//	pause                      prints "paused", and waits for a line or the end of standard input
//	print WORD, clock, extras  prints the word, the monotonic time in ns, or how many calls the stand-in added
//	probe NAME                 prints which ways of looking up a symbol find it
//	name NAME                  names the thread
//	detach                     starts a session, clears the environment and closes all descriptors
//	listen                     from then on, prints each signal up to SIGTERM as two digits
//	raise SIGNAL, exit CODE    by number; quit CODE is _exit
//
// Arguments that are left out are zero. The others are:
//
//	123, 0x7b                          a number; streams are numbers below 60
//	device, pinned, pageable, unknown  a pointer; the driver fails when asked about the last
//	function, callback                 for cuLaunchHostFunc and cuStreamAddCallback; they print their data
//	kernel:NAME                        a kernel from cuModuleGetFunction
//	'TEXT, L'TEXT                      a string or a wide one; as a kernel, one that only cuFuncGetName can name
//	$x, &x                             a variable of one letter, or its address
//	[ A B … ]                          a pointer to words, which also serves for structures
//	attributes TYPE MESSAGE            NVTX's event attributes
//
// The options of a call are spin=T and sleep=T for how long it takes, gpu=T and on=STREAM for what
// events will measure, result=CODE, times=N, and into=x to keep what it returns.
package preloadtest

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"jetlag/internal/testkit/testenv"
)

//go:embed c
var source embed.FS

//go:embed functions.txt
var functionList string

// Function is one that the fake driver exports.
type Function struct {
	Name             string
	Since, Arguments int
}

// Functions returns those of a CUDA version, each function's older variants first.
func Functions(version int) []Function {
	var all []Function
	for line := range strings.Lines(functionList) {
		var f Function
		var suffix string
		n, _ := fmt.Sscan(line, &f.Name, &f.Since, &f.Arguments, &suffix)
		if n < 3 || f.Since > version {
			continue
		}
		all = append(all, f)
		if suffix != "" && version >= 7000 {
			all = append(all, Function{Name: f.Name + suffix, Since: max(f.Since, 7000), Arguments: f.Arguments})
		}
	}
	return all
}

// Style is how the program reaches the driver.
type Style string

// The styles. ProcAddress needs CUDA 11.3, and ProcAddress2 needs 12.0.
const (
	Linked       Style = "linked"
	Dlsym        Style = "dlsym"
	ProcAddress  Style = "proc-address"
	ProcAddress2 Style = "proc-address-2"
)

// Styles lists them all.
var Styles = []Style{Linked, Dlsym, ProcAddress, ProcAddress2}

// Options describe the driver.
type Options struct {
	Version          int    // such as 10020 for CUDA 10.2; the default is 13020
	PrivateAddresses bool   // cuGetProcAddress hands out other addresses than the exported ones
	Compiler         string // the default is cc
}

// Kit is a folder with the driver, libcuda.so.1, and the program. Every user can read it.
type Kit struct{ Dir string }

var built = struct {
	sync.Mutex
	files map[Options]map[string][]byte
}{files: map[Options]map[string][]byte{}}

// New makes a kit. Only the first one with the same options is compiled.
func New(t testing.TB, o Options) Kit {
	t.Helper()
	o.Version = cmp.Or(o.Version, 13020)
	o.Compiler = testenv.Tool(t, cmp.Or(o.Compiler, "cc"))
	k := Kit{PublicDir(t)}
	built.Lock()
	defer built.Unlock()
	if built.files[o] == nil {
		built.files[o] = build(t, o)
	}
	for name, image := range built.files[o] {
		writeProgram(t, filepath.Join(k.Dir, name), image)
	}
	return k
}

// PublicDir returns a temporary folder that every user can read.
func PublicDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	return dir
}

// writeProgram leaves the writing to another process. A parallel test's fork could inherit the open
// file from this one, and running the program would then fail with ETXTBSY.
func writeProgram(t testing.TB, path string, image []byte) {
	t.Helper()
	install := exec.Command("sh", "-c", `cat > "$0" && chmod 755 "$0"`, path)
	install.Stdin = bytes.NewReader(image)
	must(t, install.Run())
}

func build(t testing.TB, o Options) map[string][]byte {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, source))
	var header []byte
	for _, f := range Functions(o.Version) {
		header = fmt.Appendf(header, "F(%s, %d)\n", f.Name, f.Since)
	}
	must(t, os.WriteFile(filepath.Join(dir, "c/functions.h"), header, 0o600))
	files := map[string][]byte{}
	for _, line := range []string{
		"libcuda.so.1 -shared -fPIC -Wl,-Bsymbolic,-soname,libcuda.so.1 " +
			fmt.Sprintf("-DVERSION=%d -DPRIVATE_ADDRESSES=%t -include stdbool.h c/driver.c",
				o.Version, o.PrivateAddresses),
		"program c/program.c c/block.c c/call.c c/linking.c",
		"program-linked -DLINKED c/program.c c/block.c c/call.c c/linking.c libcuda.so.1",
	} {
		command := exec.Command(o.Compiler, strings.Fields("-std=gnu99 -Wall -Werror -pthread -o "+line+" -ldl")...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", line, err, output)
		}
		name, _, _ := strings.Cut(line, " ")
		image, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		files[name] = image
	}
	return files
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Env returns the variable that lets the program find the driver.
func (k Kit) Env() string { return "LD_LIBRARY_PATH=" + k.Dir }

// Args returns the command line that runs a script. The program ignores any words that are added.
func (k Kit) Args(style Style, script string) []string {
	program := "program"
	if style == Linked {
		program = "program-linked"
	}
	return []string{filepath.Join(k.Dir, program), string(style), script}
}
