package selfexec_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/sys/selfexec"
)

// longMessage is more than a pipe holds.
var longMessage = strings.Repeat("long ", 40_000)

// actAsCommand stands in for the commands that RunQuietly runs, and exits.
func actAsCommand() {
	selfexec.ClaimErrorPipe()
	fmt.Fprintln(os.Stderr, "jetlag: this is only a remark")
	switch os.Args[1] {
	case "succeed":
		os.Exit(0)
	case "fail":
		selfexec.ReportError("no \"GPU\"\nhere")
	case "fail-at-length":
		selfexec.ReportError(longMessage)
	case "crash":
		panic("crashed")
	case "die":
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "start-another":
		const script = `echo "variable $JETLAG_ERROR_PIPE."; test -e /proc/$$/fd/3 || echo no pipe`
		seen, err := exec.Command("sh", "-c", script).Output()
		selfexec.ReportError(fmt.Sprint(string(seen), err))
	}
	os.Exit(1)
}

func TestAChildsErrorComesThroughItsPipe(t *testing.T) {
	for command, want := range map[string]string{
		"succeed":        "<nil>",
		"fail":           "no \"GPU\"\nhere",
		"fail-at-length": longMessage,
		"crash":          "exit status 2",
		"die":            "signal: killed",
		"start-another":  "variable .\nno pipe\n<nil>",
	} {
		if got := fmt.Sprint(selfexec.RunQuietly(t.Context(), []string{command})); got != want {
			t.Errorf("%s: %.80q, want %.80q", command, got, want)
		}
	}
}
