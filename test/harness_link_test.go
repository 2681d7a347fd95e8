package test

import (
	"fmt"
	"path/filepath"

	"jetlag/internal/testkit/fakeline"
)

// listening starts a receiver in the agent's place, which writes to the folder in.
func (u *user) listening(flags string) *process {
	p := u.start("receive agent --out in " + flags)
	eventually(u.t, "the socket", func() bool { return len(must(filepath.Glob(u.path("agent.sock")))) > 0 })
	return p
}

// receivedOnly checks that the folder in has one file, equal to the one named.
func (u *user) receivedOnly(file string) {
	u.t.Helper()
	got := must(filepath.Glob(u.path("in/*")))
	if len(got) != 1 || !u.sameBytes("in/"+filepath.Base(got[0]), file) {
		u.t.Errorf("%v is not just %s", got, file)
	}
}

func serialURL(port string, baud int) string { return fmt.Sprintf("serial:%s?baud=%d", port, baud) }

// noisy spoils one byte in 10,000, and has a kernel message for every 10,000.
func noisy(baud int) fakeline.Faults {
	return fakeline.Faults{Baud: baud, Spoil: 1e-4, Kernel: 1e-4, Seed: 7}
}
