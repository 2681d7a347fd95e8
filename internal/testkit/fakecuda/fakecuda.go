// Package fakecuda builds a strict fake libcuda.so.1 for tests, from the C in its folder c.
//
// Settings are "name=number":
//
//	fail.CALL=N     from its Nth use on, CALL returns the setting "code"
//	hang.CALL=N     ... never returns
//	crash.CALL=N    ... raises SIGSEGV
//	slow_us.CALL=N  every use of CALL takes N µs more
//	fail.copy_out=N from the Nth copy to the host on, a bit is flipped in silence
//	hold_us         how long work that nobody waits for is held back; below 0, it runs within the call
//	resident_room   how many blocks of the resident kernel run at once
//	reorder_stores  if 1, what a kernel writes to the host between two fences lands in reverse
//	graphs=0        the library lacks the calls for graphs
//
// and, to play another board: version, capability, multiprocessors, newest_ptx, can_map_host, watchdog,
// largest_allocation, clock_mhz, timer_step and timer_tick_ns. A kernel's name counts as a CALL.
package fakecuda

import (
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"jetlag/internal/testkit/testenv"
)

// Library is one copy of the fake, with state and settings of its own.
type Library struct{ Path string }

var built = struct {
	sync.Mutex
	images map[string][]byte // by architecture and compiler flag
}{images: map[string][]byte{}}

// New writes a copy of the fake into a temporary folder.
func New(t testing.TB, settings ...string) Library {
	t.Helper()
	return NewFor(t, runtime.GOARCH, settings...)
}

// NewFor is like New, for a program of any GOARCH.
func NewFor(t testing.TB, arch string, settings ...string) Library {
	t.Helper()
	l := Library{filepath.Join(t.TempDir(), "libcuda.so.1")}
	built.Lock()
	defer built.Unlock()
	flag := "-UNO_GRAPHS"
	if slices.Contains(settings, "graphs=0") {
		flag = "-DNO_GRAPHS"
	}
	if built.images[arch+flag] == nil {
		built.images[arch+flag] = build(t, arch, flag, l.Path)
	}
	files := map[string][]byte{
		l.Path:               built.images[arch+flag],
		l.Path + ".settings": []byte(strings.Join(settings, "\n")),
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

func build(t testing.TB, arch, flag, out string) []byte {
	t.Helper()
	sources := filepath.Join(testenv.Root(), "internal/testkit/fakecuda/c")
	kernels := filepath.Join(testenv.Root(), "internal/sys/kernels/cuda")
	files, _ := filepath.Glob(filepath.Join(sources, "*.c"))
	// A soname would make the loader hand out the first copy to whoever asks for libcuda.so.1.
	options := []string{
		flag, "-shared", "-fPIC", "-O2", "-Wall", "-Werror", "-Wno-psabi", "-fvisibility=hidden", "-pthread",
		"-I", sources, "-I", kernels, "-o", out,
	}
	args := slices.Concat(options, files, []string{"-ldl"})
	if output, err := exec.Command(compiler(t, arch), args...).CombinedOutput(); err != nil {
		t.Fatalf("building the fake driver: %v\n%s", err, output)
	}
	image, err := os.ReadFile(out)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// compiler returns a cross compiler for an ARM target if there is one, so that tests can run under qemu-user.
func compiler(t testing.TB, arch string) string {
	t.Helper()
	target := map[string]string{"arm64": "aarch64-linux-gnu-gcc", "arm": "arm-linux-gnueabihf-gcc"}[arch]
	if path, err := exec.LookPath(target); err == nil {
		return path
	}
	return testenv.Tool(t, "cc")
}

// Env returns the variable that makes a child process load this copy.
func (l Library) Env() string { return "LD_LIBRARY_PATH=" + filepath.Dir(l.Path) }

// SetSyncDelay makes cuStreamSynchronize take at least so long, from now on. Call it once before the library is loaded.
func (l Library) SetSyncDelay(d time.Duration) error {
	file, err := os.OpenFile(l.Path+".delay", os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(file, binary.NativeEndian, int64(d)), file.Close())
}

// Counts returns how often each call was made, and "context_flags", as of the last context's end.
func (l Library) Counts(t testing.TB) map[string]int {
	t.Helper()
	text, err := os.ReadFile(l.Path + ".counts")
	if err != nil {
		t.Fatalf("no context was destroyed: %v", err)
	}
	counts := map[string]int{}
	for line := range strings.Lines(string(text)) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		counts[name], _ = strconv.Atoi(number)
	}
	return counts
}
