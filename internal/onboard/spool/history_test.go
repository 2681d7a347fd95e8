package spool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
)

// historyOf records one run in each of so many boots, and loads the spool as if in the boot with the given id.
func historyOf(t *testing.T, boots int, presentID string) spool.History {
	t.Helper()
	stateDir := fastDir(t)
	b := newBoardIn(t, stateDir, 0)
	for range boots {
		b.begin("").seconds(1)
		b.reboot()
	}
	root := t.TempDir()
	path := filepath.Join(root, "proc/sys/kernel/random/boot_id")
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(presentID+"\n"), 0o600))
	return must(spool.LoadHistory(stateDir, root))
}

func TestBootsAreFoundByNumberOrCountingBack(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		presentID   string
		asked, want int
	}{
		{"boot-3", 0, 3},
		{"boot-3", -1, 2},
		{"boot-3", -2, 1},
		{"boot-3", 2, 2},
		{"unrecorded", -1, 3},
	} {
		boot, err := historyOf(t, 3, c.presentID).Find(c.asked)
		if err != nil || len(boot) != 1 || boot.Number() != c.want {
			t.Errorf("%+v: %v, %v", c, boot, err)
		}
	}
}

func TestAMissingBootIsExplained(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		boots, asked int
		says         string
	}{
		{0, 0, "start jetlag agent"},
		{2, 0, "give --boot -1"},
		{3, -3, "give -1 down to -2, or a number from 1 to 3"},
		{3, 4, "give -1 down to -2, or a number from 1 to 3"},
	} {
		_, err := historyOf(t, c.boots, "boot-3").Find(c.asked)
		if !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if _, err := historyOf(t, 1, "boot-1").Find(-1); !strings.Contains(fmt.Sprint(err), "give --boot 0") {
		t.Errorf("with only this boot: %v", err)
	}
}

func TestAHistoryUnpacksARunFromABatchOn(t *testing.T) {
	t.Parallel()
	history := historyOf(t, 1, "boot-1")
	var kinds []string
	check(t, history.Read(history.Runs[0].ID, 2, func(b *record.Batch, _ []byte) { kinds = append(kinds, b.Kind) }))
	if !slices.Equal(kinds, []string{record.KindTelemetry, record.KindTally}) {
		t.Error(kinds)
	}
}
