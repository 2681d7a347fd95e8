package preload

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/testenv"
)

// kindOf tells from a function's name how it should be recorded.
func kindOf(name string) string {
	for _, rule := range [][2]string{
		{"HostFunc|AddCallback", "host-func"}, {"EventRecord", "record"}, {"WaitEvent", "wait-event"},
		{"StreamCreate", "new-stream"}, {"Prefetch", "copy"}, {"GLRegister", "alloc"},
		{"apResources|EGLStream|Semaphores|Value|MemOp|Discard", "external"},
		{"^cuLaunch", "launch"}, {"^cuGraphLaunch", "graph"}, {"^cuMemcpy", "copy"}, {"^cuMemset", "memset"},
		{"Alloc|HostRegister|Array.*Create|MemCreate", "alloc"}, {"Free|Unregister|ArrayDestroy|MemRelease", "free"},
		{"CtxSync", "sync-device"}, {"StreamSync", "sync-stream"}, {"EventSync", "sync-event"}, {"Query", "query"},
	} {
		if regexp.MustCompile(rule[0]).MatchString(name) {
			return rule[1]
		}
	}
	return ""
}

// everyFunction calls each function with arguments that all differ. The calls fail, so that no
// pointer is followed; the fake checks that they arrive at the right variant.
func everyFunction(version int) (script string, want []string) {
	for _, f := range preloadtest.Functions(version) {
		if strings.HasPrefix(f.Name, "cuGetProcAddress") {
			continue
		}
		script += f.Name
		if f.Arguments > 0 {
			script += " [ 0 ]"
		}
		for i := 1; i < f.Arguments; i++ {
			script += fmt.Sprint(" ", 0x7654321000000+int64(i))
		}
		script += " result=2\n"
		if kind := kindOf(f.Name); kind != "" {
			api, _, _ := strings.Cut(f.Name, "_")
			async := strings.Contains(api, "Async") && kind != "launch" && kind != "external"
			want = append(want, fmt.Sprint(kind, " ", api, " async:", async))
		}
	}
	return script, append(want, "exit  async:false")
}

func (w *watch) expectEveryFunction(want []string) {
	w.t.Helper()
	var got []string
	for _, c := range w.calls {
		got = append(got, fmt.Sprint(kindNames[c.Kind], " ", c.API, " async:", strings.Contains(summary(&c), "async")))
	}
	equal(w.t, got, want)
	equal(w.t, w.Notes(), nil)
	equal(w.t, w.Doubts(), nil)
	w.calls = nil
}

func TestEveryFunctionInEveryStyle(t *testing.T) {
	script, want := everyFunction(13020)
	for _, private := range []bool{false, true} {
		for _, style := range preloadtest.Styles {
			t.Run(fmt.Sprint(style, ",private=", private), func(t *testing.T) {
				w := newWatch(t, Options{}, preloadtest.Options{PrivateAddresses: private})
				w.run(style, script)
				w.expectEveryFunction(want)
			})
		}
	}
}

func TestLookupsFindWhatTheyWouldHave(t *testing.T) {
	script := "probe cuGetProcAddress; probe cuLaunchKernel; probe cuGraphLaunch; " +
		"probe cuMemcpyAsync_ptsz; probe cuInit; probe cuNothing; probe puts"
	for _, version := range []int{6050, 13020} {
		w := newWatch(t, Options{}, preloadtest.Options{Version: version})
		for _, style := range []preloadtest.Style{preloadtest.Linked, preloadtest.Dlsym} {
			equal(t, w.run(style, script), output(t, w.unwatched(style, script)))
		}
	}
}

func TestOldDriver(t *testing.T) {
	w := newWatch(t, Options{}, preloadtest.Options{Version: 6050})
	w.expectScript(preloadtest.Dlsym, `
		cuLaunchKernel kernel:blur          => launch blur
		cuLaunchKernel 'nameless            => launch
		cuMemcpyHtoD_v2 device pageable 8   => copy 8 to-device pageable
		cuMemcpyHtoD_v2 device pinned 8     => copy 8 to-device
		cuMemcpyHtoD_v2 device unknown 8    => copy 8 to-device
		cuMemcpy device pageable 8          => copy 8`)
}

func TestUnknownVariantIsLeftAlone(t *testing.T) {
	w := newWatch(t, Options{}, preloadtest.Options{Version: 14000, PrivateAddresses: true})
	w.expectScript(preloadtest.ProcAddress2, "cuLaunchKernel_v2 1 2\n cuCtxSynchronize => sync-device")
	if doubts := w.Doubts(); len(doubts) != 1 || !strings.Contains(doubts[0].Text, "variant of cuLaunchKernel") {
		t.Errorf("the doubts are %v", doubts)
	}
}

func TestNoDriver(t *testing.T) {
	w := plainWatch(t)
	printed, _ := w.unwatched(preloadtest.Dlsym, "probe cuInit", "LD_LIBRARY_PATH=").Output()
	if !strings.Contains(string(printed), "no driver") {
		t.Skip("this machine has a driver")
	}
	for _, style := range []preloadtest.Style{preloadtest.Linked, preloadtest.Dlsym} {
		got, gotErr := w.command(style, "probe cuLaunchKernel", "LD_LIBRARY_PATH=").CombinedOutput()
		want, wantErr := w.unwatched(style, "probe cuLaunchKernel", "LD_LIBRARY_PATH=").CombinedOutput()
		equal(t, fmt.Sprint(string(got), gotErr), fmt.Sprint(string(want), wantErr))
	}
	w.drain()
	w.expectNote("No CUDA call")
}

func TestOtherProcessesGetNoDriverAndNoRing(t *testing.T) {
	w := plainWatch(t)
	cat := exec.Command("cat", "/proc/self/maps")
	cat.Env = w.Env([]string{w.kit.Env()})
	maps := output(t, cat)
	if !strings.Contains(maps, w.library) || strings.Contains(maps, "libcuda") ||
		!strings.Contains(maps, " "+w.ControlPath()+"\n") || strings.Contains(maps, "memfd") ||
		strings.Contains(maps, "rwx") {
		t.Error(maps)
	}
}

func compile(t testing.TB, text string, args ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(out+".c", []byte("#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdio.h>\n"+text), 0o600))
	args = slices.Concat([]string{"-fPIC", "-o", out, out + ".c"}, args, []string{"-ldl"})
	output(t, exec.Command(testenv.Tool(t, "cc"), args...))
	return out
}

func TestProgramsOwnPreloadStillApplies(t *testing.T) {
	for name, handle := range map[string]string{"next": "RTLD_NEXT", "handle": `dlopen("libcuda.so.1", RTLD_NOW)`} {
		t.Run(name, func(t *testing.T) {
			own := compile(t, `#include <errno.h>
				int cuCtxSynchronize(void) {
					int saved = errno, (*next)(void) = dlsym(`+handle+`, "cuCtxSynchronize");
					((int (*)(const char*))dlsym(RTLD_NEXT, "puts"))("mine");
					errno = saved;
					return next();
				}
				int puts(const char* text) { return printf("wrapped %s\n", text); }`, "-shared")
			w := plainWatch(t)
			equal(t, w.run(preloadtest.Linked, "cuCtxSynchronize; print too", "LD_PRELOAD="+own), "mine\nwrapped too\n")
			w.expect("sync-device", "exit")
		})
	}
}

// A Python extension is such a plug-in: the driver is in its scope, but not in the program's.
func TestPluginWithItsOwnDriver(t *testing.T) {
	w := plainWatch(t)
	plugin := compile(t, `#include <errno.h>
		int cuCtxSynchronize(void);
		void fake_announce(void*);
		static void call(int (*f)(void)) {
			const char* step[32] = {"cuCtxSynchronize"};
			fake_announce(step);
			errno = 1234;
			f();
		}
		void work(void) {
			call(cuCtxSynchronize);
			call(dlsym(RTLD_DEFAULT, "cuCtxSynchronize"));
			printf("%d %d\n", !!dlsym(RTLD_DEFAULT, "cuInit"), !!dlsym(RTLD_NEXT, "cuEventQuery"));
		}`, "-shared", filepath.Join(w.kit.Dir, "libcuda.so.1"), "-Wl,-rpath,"+w.kit.Dir)
	for _, mode := range []string{"RTLD_NOW", "RTLD_LAZY | RTLD_DEEPBIND"} {
		host := exec.Command(compile(t, `int main(int argc, char** argv) {
				((void (*)(void))dlsym(dlopen(argv[1], `+mode+`), "work"))();
			}`), plugin)
		host.Env = w.Env(nil)
		equal(t, output(t, host), "1 1\n")
		w.drain()
		w.expect("sync-device", "sync-device", "exit")
	}
}

func TestAddressSanitizerStillStarts(t *testing.T) {
	const main = `int main(void) { puts("ran"); }`
	withOwnDefaults := exec.Command(compile(t,
		`const char* __asan_default_options(void) { return "detect_leaks=0"; }`+main, "-fsanitize=address"))
	withOwnDefaults.Env = plainWatch(t).Env(nil)
	equal(t, output(t, withOwnDefaults), "ran\n")
	fromAScript := exec.Command(compile(t, main, "-fsanitize=address"))
	fromAScript.Env = append(plainWatch(t).Env(nil), "ASAN_OPTIONS=detect_leaks=0")
	equal(t, output(t, fromAScript), "ran\n")
}

// ownLoader has variables that are named like wrapped functions, and uses one before main.
const ownLoader = `#include <errno.h>
	int (*cuCtxSynchronize)(void), wait = 7;
	static void** const table[] = {(void**)&cuCtxSynchronize};
	int cuStreamQuery(void*) __attribute__((weak));
	__attribute__((constructor)) static void load(void) {
		void** const volatile* entry = table;
		if (!cuCtxSynchronize) **entry = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize");
	}
	void work(void) {
		const char* step[32] = {"cuCtxSynchronize"};
		((void (*)(void*))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "fake_announce"))(step);
		errno = 1234;
		int result = cuCtxSynchronize();
		printf("%d %d %d\n", result, wait++, !!cuStreamQuery);
	}`

func TestVariablesAndWeakReferencesAreBoundAsAlone(t *testing.T) {
	library := compile(t, ownLoader, "-shared", "-w", "-Wl,-z,relro,-z,now")
	// Even alone, the C library's names hide those of a plug-in.
	plugin := compile(t, ownLoader, "-shared", "-Dwait=cuEventQuery")
	for name, program := range map[string]string{
		"linked": compile(t, `void work(void); int main(void) { work(); }`, library),
		"a plug-in": compile(t, `int main(int argc, char** argv) {
				((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "work"))();
			}`),
		"with a copy in the program": compile(t,
			`void work(void); extern int wait; int main(void) { work(); return wait != 8; }`,
			"-w", "-fno-pic", "-no-pie", library),
	} {
		t.Run(name, func(t *testing.T) {
			w := plainWatch(t)
			command := exec.Command(program, plugin)
			command.Env = w.Env([]string{w.kit.Env()})
			printed, err := command.Output()
			must(t, err)
			equal(t, string(printed), "0 7 0\n")
			w.drain()
			w.expect("sync-device", "exit")
		})
	}
}

func TestBoards(t *testing.T) {
	for _, board := range []struct {
		target, qemu string
		version      int
	}{{"aarch64-linux-gnu", "qemu-aarch64", 13020}, {"arm-linux-gnueabihf", "qemu-arm", 7000}} {
		t.Run(board.target, func(t *testing.T) {
			compiler := testenv.Tool(t, board.target+"-gcc")
			library := filepath.Join(t.TempDir(), "standin.so")
			must(t, Build(compiler, library, "-Werror"))
			w := newWatch(t, Options{DeviceTime: true}, preloadtest.Options{Compiler: compiler, Version: board.version})
			w.library = library
			run := func(style preloadtest.Style, script string) string {
				args := []string{"-L", "/usr/" + board.target}
				for _, variable := range w.Env([]string{w.kit.Env()}) {
					args = append(args, "-E", variable)
				}
				defer w.drain()
				args = append(args, w.kit.Args(style, script)...)
				return output(t, exec.Command(testenv.Tool(t, board.qemu), args...))
			}
			script, want := everyFunction(board.version)
			for _, style := range []preloadtest.Style{preloadtest.Linked, preloadtest.Dlsym} {
				run(style, script)
				w.expectEveryFunction(want)
			}
			w.SampleDevice(true)
			printed := run(preloadtest.Dlsym, `
				nvtxRangePushEx attributes 1 'frame; cuLaunchKernel kernel:blur gpu=7
				cuMemcpy2D_v2 [ 0 0 1 pageable 0 0 0  0 0 2 0 device 0 0  640 480 ]
				cuCtxSynchronize; probe cuEventQuery`)
			w.expect("begin frame", "launch blur gpu=7µs", "copy 307200 to-device pageable gpu=0s",
				"sync-device", "exit")
			w.all = nil
			run(preloadtest.Dlsym, everyWait())
			w.expectEveryWait()
			if !strings.Contains(printed, "default=0,1 next=0,1 main=0,1 driver=1,0") {
				t.Error(printed)
			}
		})
	}
}
