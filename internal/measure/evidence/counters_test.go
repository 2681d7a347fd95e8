package evidence

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// filesOf stands in for a thread's folder in /proc.
func filesOf(t *testing.T, stat, schedstat, status, io string) *threadFiles {
	dir := t.TempDir()
	open := func(name, text string) procFile {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return openProc(filepath.Join(dir, name))
	}
	f := &threadFiles{
		stat:      open("stat", stat),
		schedstat: open("schedstat", schedstat),
		status:    open("status", status),
		io:        open("io", io),
	}
	t.Cleanup(f.close)
	return f
}

func statOf(name, state string) string {
	return "42 (" + name + ") " + state + " 1 42 42 0 -1 4194304 700 1 8 2 30 4 0 0 20 0 1 0 12345\n"
}

func statusOf(name string) string {
	// The kernel escapes a line break in a name here, though not in stat.
	return "Name:\t" + strings.ReplaceAll(name, "\n", `\n`) +
		"\nvoluntary_ctxt_switches:\t11\nnonvoluntary_ctxt_switches:\t5\n"
}

const ioText = "rchar: 9\nwchar: 9\nread_bytes: 4096\nwrite_bytes: 8192\ncancelled_write_bytes: 512\n"

func FuzzAThreadsNameChangesNoCounter(f *testing.F) {
	for _, name := range []string{
		"loop", "", "two words", "(sd-pam)", "a) T 1 2 3 (b", ") Z", "((", "line\nbreak", "\xff\t ",
	} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		name = name[:min(len(name), 15)]
		var got counters
		want := counters{
			cpu: 5000, runQueue: 250, sleeps: 11, preemptions: 5, minorFaults: 700, majorFaults: 8, diskBytes: 12288,
		}
		files := filesOf(t, statOf(name, "S"), "5000000 250000 16\n", statusOf(name), ioText)
		if !files.read(&got, make([]byte, 4096)) || got != want {
			t.Errorf("got %v, want %v", got, want)
		}
		if a := activityOf(42, []byte(statOf(name, "R"))); a.name != name || a.ticks != 34 {
			t.Errorf("%+v", a)
		}
	})
}

func FuzzAnyTextIsRead(f *testing.F) {
	for _, text := range []string{
		"", ")", ") ", "1 (a) R", "1 (a) R x y", "9 9 99999999999999999999", "\nread_bytes:", statOf("a", "D"),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		filesOf(t, text, text, text, text).read(new(counters), make([]byte, 256))
		activityOf(1, []byte(text))
	})
}

func TestWhatAKernelLacksIsNotZero(t *testing.T) {
	var got counters
	filesOf(t, statOf("old", "R"), "0 0 0\n", "", "").read(&got, make([]byte, 4096))
	want := counters{
		cpu: -1, runQueue: -1, sleeps: -1, preemptions: -1, minorFaults: 700, majorFaults: 8, diskBytes: -1,
	}
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAThreadsState(t *testing.T) {
	type seen struct {
		alive            bool
		stopped, blocked int64
	}
	for state, want := range map[string]seen{
		"R": {alive: true},
		"T": {alive: true, stopped: 1},
		"t": {alive: true, stopped: 1},
		"D": {alive: true, blocked: 1},
		"Z": {},
	} {
		var c counters
		alive := filesOf(t, statOf("a", state), "", "", "").read(&c, make([]byte, 4096))
		if got := (seen{alive, c[seenStopped], c[seenBlocked]}); got != want {
			t.Errorf("%s: %+v", state, got)
		}
	}
}

func TestThrottlingInEitherVersionOfCgroups(t *testing.T) {
	for _, texts := range [][2]string{
		{"nr_throttled 1\nthrottled_time 2000000\n", "nr_throttled 2\nthrottled_time 9000000\n"},
		{"usage_usec 1\nthrottled_usec 2000\n", "usage_usec 5\nthrottled_usec 9000\n"},
	} {
		var c counters
		f := filesOf(t, statOf("a", "R"), "", "", "")
		path := filepath.Join(t.TempDir(), "cpu.stat")
		_ = os.WriteFile(path, nil, 0o600)
		f.quotas = map[string]procFile{"group": openProc(path)}
		f.throttledBy = map[string]int64{}
		for _, text := range texts {
			_ = os.WriteFile(path, []byte(text), 0o600)
			f.read(&c, make([]byte, 4096))
		}
		if c[throttled] != 7000 {
			t.Errorf("%q: %d µs", texts, c[throttled])
		}
	}
}

func TestEachCounterHasAKeyOfItsOwn(t *testing.T) {
	for counter, key := range counterKeys {
		if key == "" || slices.Index(counterKeys[:], key) != counter {
			t.Errorf("counter %d has the key %q", counter, key)
		}
	}
}
