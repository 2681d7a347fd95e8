package profiles_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/profiles"
)

func TestBuiltinsStayWithinEveryPowerMode(t *testing.T) {
	t.Parallel()
	for _, name := range fakeboard.Names() {
		for _, mode := range append(fakeboard.New(t, name).PowerModes(), -1) {
			b := newBench(t, name)
			if mode >= 0 {
				b.SetPowerMode(mode)
				b.began = b.State()
			}
			// From min, max must find its way back up to the cap, and from max nothing may lower the memory.
			var memory int64
			for _, profile := range []string{"min", "max", "min", "no-idle", "current"} {
				if _, err := b.keep(builtin(profile)); err != nil || len(b.Faults()) > 0 || b.MemoryClock() < memory {
					t.Fatalf("%s, mode %d, %s: %v, %v, memory at %d",
						name, mode, profile, err, b.Faults(), b.MemoryClock())
				}
				memory = b.MemoryClock()
			}
			must(b.Restore())
			b.isAsItBegan(name, mode)
		}
	}
}

func TestMaxDoesWhatJetsonClocksDoes(t *testing.T) {
	t.Parallel()
	for _, name := range fakeboard.Names() {
		b := newBench(t, name)
		script := fakeboard.New(t, name)
		script.JetsonClocks()
		must(b.keep(builtin("min")))
		must(b.keep(builtin("max")))
		if diff := cmp.Diff(script.State(), b.State()); name == "thor-jp7" && diff != "" {
			t.Errorf("Thor differs from jetson_clocks:\n%s", diff)
		}
		if b.GPUClock() != script.GPUClock() || b.MemoryClock() != script.MemoryClock() {
			t.Errorf("%s: GPU %d and memory %d, want %d and %d",
				name, b.GPUClock(), b.MemoryClock(), script.GPUClock(), script.MemoryClock())
		}
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		board, profile string
		prepare        func(*fakeboard.Board)
		want           string
	}{
		{"tk1", `gpu = "800MHz"`, nil, "the nearest: 756MHz and 804MHz"},
		{"tk1", `gpu = "2GHz"`, nil, "the nearest: 852MHz"},
		{"tk1", `gpu = "72MHz..max"`, nil, "only be pinned"},
		{"orin-nano-jp6", `gpu = "1020MHz"`, nil, "up to 612MHz, not at 1020MHz: power mode 15W caps it"},
		{"orin-nano-jp6", `emc = "3199MHz"`, nil, "power mode 15W caps it"},
		{"orin-nano-jp6", `gpu = "612MHz..306MHz"`, nil, "a lower and an upper limit"},
		{"orin-nano-jp6", "gpu = 'max'\ngovernor = 'turbo'", nil, "choose from conservative"},
		{"orin-nano-jp6", "rail_gating = true", nil, "shares its rail with the CPU"},
		{"orin-nano-jp6", "video_clock = '315MHz'", nil, "no video clock"},
		{"orin-nano-jp6", "power_mode = '25W'", nil, "lets gpu run at 918MHz, and it may now run at up to 612MHz"},
		{"orin-nano-jp6", "power_mode = '9W'", nil, "choose from mode:15W, mode:25W, mode:MAXN_SUPER, mode:7W"},
		{"orin-nano-jp6", "power_mode = '7W'", (*fakeboard.Board).Deny, "needs root"},
		{"pc", "power_mode = '15W'", nil, "no power modes"},
		{"orin-nano-jp6", `gpu = "max"`, (*fakeboard.Board).Deny, "needs root"},
		{"tk1", "gpu = 'max'\ncpu_clock = 'max'", (*fakeboard.Board).Deny, "sudo"},
		{"orin-nano-jp6", `gpu = "min"`, func(b *fakeboard.Board) { b.Throttle(408e6, 0) }, "being throttled"},
		{"tk1", `gpu = "max"`, func(b *fakeboard.Board) { b.SetTemperature(86) }, "its throttle trip is 89 C"},
		{"pc", `gpu = "max"`, nil, "no GPU clock"},
	} {
		b := newBench(t, c.board)
		if c.prepare != nil {
			c.prepare(b.Board)
		}
		b.began = b.State()
		_, err := b.keep(parse(c.profile))
		wantText(t, err, c.want)
		if len(b.Writes()) > 0 {
			t.Errorf("%s: wrote %v", c.profile, b.Writes())
		}
		b.isAsItBegan(c.profile)
	}
}

func TestTheJournalIsOnDiskBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.OnWrite(func(w fakeboard.Write, _ int) error {
		files := must(filepath.Glob(b.StateDir + "/*.json"))
		if len(files) != 1 || !strings.Contains(string(must(os.ReadFile(files[0]))), `"min_hz": 306000000`) {
			t.Errorf("no journal before %v", w)
		}
		return nil
	})
	must(b.keep(builtin("max")))

	b = newBench(t, "orin-nano-jp6")
	b.StateDir = "/dev/null/state"
	_, err := b.keep(builtin("max"))
	wantText(t, err, "journal")
	if len(b.Writes()) > 0 {
		t.Error("wrote without a journal")
	}
}

func TestThrottlingDoesNotOutlastARestore(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"nano-jp4", "xavier-nx-jp5", "orin-nano-jp6", "thor-jp7"} {
		b := newBench(t, name)
		must(b.keep(builtin("max")))
		b.Throttle(400e6, 1200e6)
		must(b.Restore())
		b.isAsItBegan(name)
	}
}

func TestASessionReturnsToTheProfileThatWasKept(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	must(b.keep(parse(`gpu = "408MHz"`)))
	kept := b.State()
	session := must(b.Begin())
	must(session.Apply(builtin("max")))
	if b.GPUClock() != 612e6 {
		t.Errorf("max runs at %d", b.GPUClock())
	}
	must(session.Apply(builtin("current")))
	if !maps.Equal(b.State(), kept) {
		t.Error("current is not the board as the session found it")
	}
	must(session.Apply(builtin("min")))
	if err := session.Close(); err != nil || !maps.Equal(b.State(), kept) {
		t.Errorf("closing: %v, GPU at %d", err, b.GPUClock())
	}
	must(b.Restore())
	b.isAsItBegan()
}

func TestRestoreKeepsWithinANewPowerMode(t *testing.T) {
	t.Parallel()
	for _, name := range fakeboard.Names() {
		modes := fakeboard.New(t, name).PowerModes()
		for i, from := range modes {
			for _, withConf := range []bool{true, false} {
				to := modes[(i+1)%len(modes)]
				b := newBench(t, name)
				untouched := fakeboard.New(t, name)
				untouched.SetPowerMode(from)
				untouched.SetPowerMode(to)
				b.SetPowerMode(from)
				conf := must(b.Read("/etc/nvpmodel.conf"))
				visibleConf := ""
				if withConf {
					visibleConf = conf
				}
				hide := func() { b.Set("/etc/nvpmodel.conf", visibleConf) }
				hide()
				must(b.keep(builtin("max")))
				b.Set("/etc/nvpmodel.conf", conf)
				b.SetPowerMode(to)
				hide()
				wantText(t, must(b.Restore()).Notes, "power mode has changed")
				for path, want := range untouched.State() {
					got := b.State()[path]
					isDevfreqLimit := strings.HasSuffix(path, "max_freq") && !strings.Contains(path, "cpufreq")
					if isDevfreqLimit && got != want && succeeds(b.Read(path)) {
						t.Errorf("%s, mode %d to %d: %s is %s, want %s", name, from, to, path, got, want)
					}
				}
				if len(b.Faults()) > 0 || b.GPUClock() != untouched.GPUClock() ||
					b.MemoryClock() != untouched.MemoryClock() {
					t.Errorf("%s, mode %d to %d: %v, GPU %d, memory %d",
						name, from, to, b.Faults(), b.GPUClock(), b.MemoryClock())
				}
			}
		}
	}
}

func TestTheOwnersLockComesDownToANewCap(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.SetPowerMode(2)
	b.JetsonClocks()
	must(b.keep(parse("gpu = 'min'\nemc = 2133")))
	b.SetPowerMode(0)
	must(b.Restore())
	if b.GPUClock() != 612e6 || b.MemoryClock() != 2133e6 {
		t.Errorf("GPU %d, memory %d", b.GPUClock(), b.MemoryClock())
	}
}

func TestRestoreKeepsANewPowerModesFloor(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	must(b.keep(builtin("gpu-max")))
	b.SetPowerMode(1)
	b.Set("/etc/nvpmodel.conf", "< POWER_MODEL ID=1 NAME=25W >\nGPU MIN_FREQ 510000000\nGPU MAX_FREQ 918000000\n")
	must(b.Restore())
	if b.GPUClock() != 510e6 {
		t.Errorf("the GPU is at %d", b.GPUClock())
	}
}

func TestAClockOfUnknownRangeIsLeftAlone(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	for _, file := range []string{
		"/etc/nvpmodel.conf",
		"/sys/kernel/nvpmodel_clk_cap",
		"/sys/kernel/debug/bpmp/debug/emc",
		"/sys/kernel/debug/bpmp/debug/clk/emc/max_rate",
	} {
		b.Remove(file)
	}
	_, err := b.keep(parse("emc = 'max'"))
	wantText(t, err, "give emc a frequency")
	wantText(t, must(b.keep(builtin("max"))).Notes, "emc is left as it is")
	toFirmware := func(w fakeboard.Write) bool { return strings.Contains(w.Path, "bpmp") }
	if b.GPUClock() != 612e6 || slices.ContainsFunc(b.Writes(), toFirmware) {
		t.Errorf("wrote %v", b.Writes())
	}
}

func TestASessionOutlivesItsJournal(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(b *bench) error{
		"deleted": func(b *bench) error { return os.RemoveAll(b.StateDir) },
		"damaged": func(b *bench) error { return os.Truncate(must(b.Status()).Journal, 9) },
		"claim and all": func(b *bench) error {
			return errors.Join(os.RemoveAll(b.StateDir), os.Remove(b.Root+"/jetlag.claim"))
		},
	} {
		b := newBench(t, "orin-nano-jp6")
		session := must(b.Begin())
		must(session.Apply(builtin("max")))
		if err := errors.Join(lose(b), session.Close()); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		b.isAsItBegan(name)
	}
}

func TestAnOfflineClusterIsRestoredLater(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	must(b.keep(parse(`governor = "performance"`)))
	b.SetPowerMode(3)
	wantText(t, must(b.Restore()).Notes, "cpu4.governor is offline")
	b.SetPowerMode(0)
	must(b.Restore())
	b.isAsItBegan()
}

func TestAJournalOfAnEarlierBootIsNotReplayed(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	must(b.keep(builtin("max")))
	b.Reboot()
	b.JetsonClocks()
	b.began = b.State()
	wantText(t, must(b.Restore()).Notes, "rebooted")
	b.isAsItBegan()
}

func TestTwoStateFoldersShareOneJournal(t *testing.T) {
	t.Parallel()
	b := newBench(t, "tk1")
	other := *b
	other.StateDir = filepath.Join(b.Root, "other")
	must(b.keep(builtin("max")))
	must(other.keep(builtin("min")))
	if status := must(other.Status()); !slices.Equal(status.Profiles, []string{"max", "min"}) {
		t.Errorf("%+v", status)
	}
	must(b.Restore())
	must(other.Restore())
	b.isAsItBegan()

	must(b.keep(builtin("max")))
	journal := must(b.Status()).Journal
	if err := os.Rename(journal, journal+".elsewhere"); err != nil {
		t.Fatal(err)
	}
	_, err := other.keep(builtin("min"))
	wantText(t, err, "another jetlag has changed the clocks", journal)
}

func TestASecondSessionIsRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t, "tk1")
	defer must(b.Begin()).Close()
	b.StateDir = t.TempDir()
	if _, err := b.Restore(); !errors.Is(err, profiles.ErrBusy) {
		t.Errorf("got %v", err)
	}
}

func TestWhatCannotBeRestoredIsSaidAndKept(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-agx-jp5")
	must(b.keep(builtin("max")))
	b.OnWrite(func(w fakeboard.Write, _ int) error {
		if strings.HasSuffix(w.Path, "railgate_enable") {
			return syscall.EIO
		}
		return nil
	})
	_, err := b.Restore()
	wantText(t, err, "STILL CHANGED", "railgate_enable")
	if b.GPUClock() != 114.75e6 || len(must(b.Status()).Restore) != 1 {
		t.Error("the other knobs were not restored")
	}
	b.OnWrite(nil)
	must(b.Restore())
	b.isAsItBegan()
}

// Boards hold journals like this one across an upgrade: never change it.
func TestJournalFormat1StillRestores(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.Set("/proc/sys/kernel/random/boot_id", "golden\n")
	// The journal is of a board that can gate its GPU.
	b.Remove("/proc/device-tree/chosen")
	b.Set("/sys/devices/platform/gpu.0/railgate_enable", "1\n")
	b.began = b.State()
	must(b.keep(builtin("max")))
	golden := must(os.ReadFile("testdata/journal1.json"))
	for _, c := range []struct{ content, want string }{
		{
			string(golden[:len(golden)/2]),
			"is damaged"}, {`{"jetlag_journal": 2, "knobs": []}`,
			"upgrade jetlag"}, {string(golden),
			"<nil>",
		},
	} {
		if err := os.WriteFile(must(filepath.Glob(b.StateDir + "/*.json"))[0], []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := b.Restore(); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	b.isAsItBegan()
}

func FuzzJournal(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/journal1.json")))
	f.Add([]byte(`{"jetlag_journal":1,"boot_id":"golden","knobs":{"gpu":{"kept":true,"power_mode":7},` +
		`"../../etc/passwd":{"kept":true},"emc":null}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		b := newBench(t, "orin-nano-jp6")
		b.Set("/proc/sys/kernel/random/boot_id", "golden\n")
		must(b.keep(builtin("gpu-max")))
		if err := os.WriteFile(must(b.Status()).Journal, content, 0o600); err != nil {
			t.Fatal(err)
		}
		_, _ = b.Restore()
		for _, w := range b.Writes() {
			if !strings.HasPrefix(w.Path, "/sys/") {
				t.Errorf("wrote %v", w)
			}
		}
	})
}

// The agent's group reaches the spool through this folder. The umask is the whole process's, so this test runs alone.
func TestAnyoneMayEnterTheStateFolderWhateverTheUmask(t *testing.T) {
	b := newBench(t, "orin-nano-jp6")
	b.StateDir = filepath.Join(t.TempDir(), "state")
	defer syscall.Umask(syscall.Umask(0o077))
	must(b.keep(builtin("max")))
	if mode := must(os.Stat(b.StateDir)).Mode().Perm(); mode != 0o755 {
		t.Errorf("its mode is %v", mode)
	}
}
