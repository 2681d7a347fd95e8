package tegra_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/testenv"
	"jetlag/tegra"
)

// lateRate is a board whose memory shows its old rate for the first reads after a write, as a real Orin Nano's does.
type lateRate struct {
	tegra.Files
	old        string
	staleReads int
}

const memoryRate = bpmp + "clk/emc/rate"

func (l *lateRate) Write(path, text string) error {
	if path == memoryRate {
		l.old, _ = l.Files.Read(path)
		l.staleReads = 3
	}
	return l.Files.Write(path, text)
}

func (l *lateRate) Read(path string) (string, error) {
	if path == memoryRate && l.staleReads > 0 {
		l.staleReads--
		return l.old, nil
	}
	return l.Files.Read(path)
}

func TestALockReadsBackAsOnTheRealOrinNano(t *testing.T) {
	probed, err := os.ReadFile(testenv.Shared(t, "orin/repro/emc_lockable_set.txt"))
	must(t, err)
	board := tegra.Open(&lateRate{Files: fakeboard.New(t, "orin-nano-jp6")})
	must(t, knob(t, board, "emc.manager").Set(tegra.Setting{Choice: tegra.Off}))
	memory := knob(t, board, "emc")
	requests := 0
	for line := range strings.Lines(string(probed)) {
		var requested, actual tegra.Hertz
		if _, err := fmt.Sscanf(line, "requested=%d actual=%d", &requested, &actual); err != nil {
			continue
		}
		requests++
		must(t, memory.Set(pinned(requested)))
		equal(t, "the lock at "+requested.String(), setting(t, memory), pinned(actual))
	}
	equal(t, "the number of requests", requests, 11)
}
