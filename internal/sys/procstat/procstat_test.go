package procstat

import (
	"os"
	"testing"
)

// The name holds brackets, spaces and what looks like the fields after it. Fields 4 to 15 follow the state.
const line = "4242 (a) R 1 (b) T 1 4242 4242 34816 -1 4194304 110 0 12 0 1400 1500\n"

func TestParseFindsTheFieldsAfterAnyName(t *testing.T) {
	stat := Parse([]byte(line))
	if string(stat.Name) != "a) R 1 (b" || stat.State != 'T' {
		t.Errorf("the name is %q and the state %q", stat.Name, stat.State)
	}
	for field, want := range map[Field]int64{
		Terminal: 34816, MinorFaults: 110, MajorFaults: 12, UserTicks: 1400, SystemTicks: 1500, 16: -1,
	} {
		if got := stat.Number(field); got != want {
			t.Errorf("field %d is %d, want %d", field, got, want)
		}
	}
}

func TestParseAgreesWithTheKernel(t *testing.T) {
	text, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		t.Fatal(err)
	}
	if got := Parse(text).Number(Parent); got != int64(os.Getppid()) {
		t.Errorf("the parent is %d, want %d", got, os.Getppid())
	}
}

func TestIncompleteTextGivesAnEmptyStat(t *testing.T) {
	for _, text := range []string{"", "4242", "4242 (name", "4242 (name)", "4242 (name) ", "4242 ) S ("} {
		stat := Parse([]byte(text))
		if stat.Name != nil || stat.State != 0 || stat.Number(UserTicks) != -1 {
			t.Errorf("%q gave %+v", text, stat)
		}
	}
}

func TestStoppedMeansBySignalOrDebugger(t *testing.T) {
	for state, want := range map[string]bool{"T": true, "t": true, "R": false, "S": false, "D": false, "Z": false} {
		if got := Parse([]byte("1 (init) " + state + " 0")).Stopped(); got != want {
			t.Errorf("state %s: stopped is %v", state, got)
		}
	}
}

func TestWord(t *testing.T) {
	text := []byte("  9000000000\tkB 7\n")
	for n, want := range []int64{9_000_000_000, -1, 7, -1} {
		if got := Word(text, n); got != want {
			t.Errorf("word %d is %d, want %d", n, got, want)
		}
	}
}
