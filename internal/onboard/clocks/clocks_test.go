package clocks

import (
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"

	"jetlag/internal/sys/termtext"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/profiles"
)

func withGPU(t *testing.T, clocks ...string) (Setting, *fakeboard.Board) {
	board := fakeboard.New(t, "orin-agx-jp5")
	root := fakeboard.Plain(t, "orin-agx-jp5") // holds the lock; the writes go to board
	s := Setting{Controller: profiles.Controller{Root: root, StateDir: t.TempDir(), Files: board}}
	s.Grid.GPU = clocks
	return s, board
}

// printed returns the result of a command that must succeed.
func printed(t *testing.T, command func(termtext.Printer, Setting) error, s Setting) string {
	t.Helper()
	var out strings.Builder
	if err := command(termtext.Printer{Out: &out, Err: io.Discard}, s); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAppliedClocksStayUntilTheyAreRestored(t *testing.T) {
	s, board := withGPU(t, "max")
	before := board.State()
	if got := printed(t, Apply, s); !strings.HasPrefix(got, "Applied") || reflect.DeepEqual(board.State(), before) {
		t.Errorf("nothing was applied: %q", got)
	}
	if got := printed(t, Restore, s); !strings.HasPrefix(got, "Restored") || !reflect.DeepEqual(board.State(), before) {
		t.Errorf("not all was restored: %q", got)
	}
	if got := printed(t, Restore, s); !strings.Contains(got, "nothing to restore") {
		t.Errorf("got %q", got)
	}
}

func TestADryRunWritesNothing(t *testing.T) {
	s, board := withGPU(t, "max")
	s.DryRun = true
	if got := printed(t, Apply, s); !strings.Contains(got, "would write:") || !strings.Contains(got, "min_freq") {
		t.Errorf("got %q", got)
	}
	if writes := board.Writes(); len(writes) > 0 {
		t.Errorf("it wrote %v", writes)
	}
}

func TestASweepsDryRunIsAListEvenOfOne(t *testing.T) {
	s, _ := withGPU(t, "max")
	all, err := s.Grid.Expand(s.Controller)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := s.ShowSweepWrites(termtext.Printer{Out: &out, JSON: true}, all); err != nil {
		t.Fatal(err)
	}
	var got struct{ Profiles []struct{ Profile string } }
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || len(got.Profiles) != 1 {
		t.Errorf("got %v, from %s", err, out.String())
	}
}

func TestOnlyASweepTakesSeveralClocks(t *testing.T) {
	s, _ := withGPU(t, "min", "max")
	if _, err := s.Profile(); err == nil || !strings.Contains(err.Error(), "give one profile") {
		t.Errorf("got %v", err)
	}
}
