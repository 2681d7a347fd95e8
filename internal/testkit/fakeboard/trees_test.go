package fakeboard_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/testkit/fakeboard"
)

func TestBoardsAreThoseOfTheirGeneration(t *testing.T) {
	boards := map[string]struct {
		chip, release  string
		floor, ceiling int64 // of the GPU, in the first power mode
		online         string
	}{
		"tk1":            {"124", "R21", 72e6, 852e6, "0-1"},
		"tx1-r24":        {"210", "R24", 76.8e6, 998.4e6, "0-3"},
		"nano-jp4":       {"210", "R32", 76.8e6, 921.6e6, "0-3"},
		"tx2-jp4":        {"186", "R32", 114.75e6, 1122e6, "0,3-5"},
		"xavier-agx-jp4": {"194", "R32", 318.75e6, 675.75e6, "0-3"},
		"xavier-nx-jp5":  {"194", "R35", 114.75e6, 510e6, "0-3"},
		"orin-agx-jp5":   {"234", "R35", 114.75e6, 624.75e6, "0-7"},
		"orin-nano-jp6":  {"234", "R36", 306e6, 612e6, "0-5"},
		"orin-nano-jp7":  {"234", "R39", 306e6, 1020e6, "0-5"},
		"thor-jp7":       {"264", "R38", 315e6, 1386e6, "0-13"},
		"pc":             {online: "0-3"},
	}
	equal(t, "the number of boards", len(fakeboard.Names()), len(boards))
	eachBoard(t, func(t *testing.T, b board, name string) {
		want := boards[name]
		b.reads(cpus+"online", want.online)
		equal(t, "the idle GPU's clock", b.GPUClock(), want.floor)
		b.JetsonClocks()
		equal(t, "the GPU's clock after jetson_clocks", b.GPUClock(), want.ceiling)
		b.wantFaults(0)
		if name == "pc" {
			b.readFails("/proc/device-tree/model", syscall.ENOENT)
			return
		}
		compatible, _ := b.Read("/proc/device-tree/compatible")
		if !slices.Contains(strings.Split(compatible, "\x00"), "nvidia,tegra"+want.chip) ||
			!strings.HasSuffix(compatible, "\x00") {
			t.Errorf("compatible is %q", compatible)
		}
		release := b.read("/etc/nv_tegra_release")
		if !strings.HasPrefix(release, "# "+want.release+" (release), REVISION: ") {
			t.Errorf("the release is %q", release)
		}
	})
}

func TestPlainFolderHoldsWhatTheBoardReads(t *testing.T) {
	eachBoard(t, func(t *testing.T, b board, name string) {
		root := fakeboard.Plain(t, name)
		wantNoError(t, filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
			wantNoError(t, err)
			if entry.Type() == fs.ModeSymlink {
				target, err := filepath.EvalSymlinks(file)
				if err != nil || !strings.HasPrefix(target, root) {
					t.Errorf("%s leads to %q: %v", file, target, err)
				}
			}
			if onBoard := strings.TrimPrefix(file, root); entry.Type().IsRegular() && onBoard != bootID {
				got, err := os.ReadFile(file)
				wantNoError(t, err)
				want, err := b.Read(onBoard)
				isBlank := want == "" && err == nil && !strings.Contains(onBoard, "/chosen/") // A flag there is empty.
				if string(got) != want || strings.ContainsAny(onBoard+want, "{|}") || isBlank {
					t.Errorf("%s holds %q, and reads %q", onBoard, got, want)
				}
			}
			return nil
		}))
		if entries, err := os.ReadDir(root + "/run"); err != nil || len(entries) > 0 {
			t.Errorf("run holds %v: %v", entries, err)
		}
	})
}

func TestFilesAnswerAsInSysfs(t *testing.T) {
	b := boot(t, "nano-jp4")
	raw, _ := b.Read("/sys/devices/gpu.0/devfreq/57000000.gpu/device/railgate_delay")
	equal(t, "a file behind two links", raw, "500\n")
	names, _ := b.List(cpus + "cpu0/")
	equal(t, "a folder", strings.Join(names, " "), "cpufreq cpuidle online")
	b.readFails(nanoGPU+"absent", syscall.ENOENT)
	b.readFails(nanoGPU, syscall.EISDIR)
	b.readFails(nanoGPU+"min_freq/below", syscall.ENOTDIR)
	b.refuses(nanoGPU+"absent", "1", syscall.ENOENT)
	b.refuses(nanoGPU+"cur_freq", "1", syscall.EACCES)
	b.refuses(nanoGPU+"min_freq", "fast", syscall.EINVAL)
	b.refuses(nanoGPU+"governor", "fastest", syscall.EINVAL)
	b.refuses(cpu0+"scaling_governor", "fastest", syscall.EINVAL)
	wantError(t, b.Writable(nanoGPU+"cur_freq"), syscall.EACCES)
	wantNoError(t, b.Writable(nanoGPU+"min_freq"))
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		fakeboard.New(b, "thor-jp7")
	}
}
